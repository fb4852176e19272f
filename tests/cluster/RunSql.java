import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Runs a file of statements as Flink's SQL client would, with each job on a cluster inside this process.
 *
 * <p>Arguments: the file, and a folder for checkpoints. A job resumes from its newest checkpoint there.
 */
public final class RunSql {
  private static final Pattern SETTING = Pattern.compile("SET '(.*)' = '(.*)'");

  public static void main(String[] arguments) throws Exception {
    Configuration settings = new Configuration();
    settings.setString("parallelism.default", "2");
    settings.setString("rest.bind-address", "127.0.0.1");
    settings.setString("execution.checkpointing.create-subdir", "false");
    TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.newInstance().withConfiguration(settings).build());
    String script = Files.readString(Path.of(arguments[0])).replaceAll("(?m)^--.*$", "");
    int jobs = 0;
    for (String statement : script.split("(?m);$")) {
      Matcher setting = SETTING.matcher(statement.strip());
      if (setting.matches()) {
        tables.getConfig().set(setting.group(1), setting.group(2));
      } else if (!statement.isBlank()) {
        if (statement.strip().startsWith("INSERT")) {
          keepCheckpoints(tables, Path.of(arguments[1], Integer.toString(jobs++)));
        }
        tables.executeSql(statement);
      }
    }
    System.out.println("the jobs are running");
    Thread.currentThread().join();
  }

  private static void keepCheckpoints(TableEnvironment tables, Path folder) throws Exception {
    tables.getConfig().set("execution.checkpointing.dir", folder.toUri().toString());
    for (int number = 1; number < 1000; number++) {
      Path checkpoint = folder.resolve("chk-" + number);
      if (Files.exists(checkpoint.resolve("_metadata"))) {
        tables.getConfig().set("execution.state-recovery.path", checkpoint.toUri().toString());
      }
    }
  }
}
