import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { cell, commaList, moment, typed } from "../format";
import { type Values, useAction, useAddress, useLoad } from "../hooks";
import { Choice, Field, Form, chosen, namesOf } from "../parts/form";
import { Await, Badge, Card, Empty, Problem, Table, Warnings } from "../parts/layout";
import * as flags from "./flags";
import { Results } from "./results";

const PERCENT = { type: "number", min: 0, max: 100, step: "any", required: true } as const;

function NewExperiment({ onCreated }: { onCreated: (name: string, saved: flags.Saved) => void }): JSX.Element {
  const action = useAction();
  const create = async ({ flag = "", name = "", variations, percent }: Values): Promise<void> => {
    const values = commaList(variations);
    if (new Set(values).size < Math.max(values.length, 2)) throw new Error("list two or more variations, each once");
    onCreated(name, await flags.create(flag, name, values.map(typed), Number(percent)));
  };
  return (
    <Card title="New experiment" aside="The first variation is the control. All get equal shares">
      <Form submit="Create" onSubmit={(values) => action.run(() => create(values))}>
        <Field label="Name" name="name" placeholder="checkout-test" required />
        <Field label="Flag" name="flag" placeholder="checkout" required />
        <Field label="Variations" name="variations" placeholder="classic, express" required wide />
        <Field label="Users at first (%)" name="percent" initial="10" {...PERCENT} />
      </Form>
      <Problem error={action.error} />
    </Card>
  );
}

interface RolloutProps {
  experiment: flags.Experiment;
  flagKey: string;
  onChange: (saved: flags.Saved) => void;
}

function Rollout({ experiment, flagKey, onChange }: RolloutProps): JSX.Element {
  const loaded = useLoad(() => Promise.all([flags.loadFlag(flagKey), flags.loadHistory(flagKey)]), [flagKey]);
  const action = useAction();
  const change = (edit: () => Promise<flags.Saved>): void =>
    action.run(() => edit().then(onChange).finally(loaded.reload));
  const show = ([flag, history]: [flags.Flag, flags.Change[]]): JSX.Element => {
    const rule = flags.ruleOf(flag, experiment.name);
    const coverage = String(Number((100 * (rule?.coverage ?? 1)).toPrecision(12)));
    // A stop outlasts a rollback, so the rules of a stop's revision are those of the one before.
    const edits = history.filter(({ action: name }) => name !== "kill" && name !== "revive");
    const rows = history.map((each) => [
      moment(each.time),
      each.comment || each.action,
      cell(each.who),
      edits.indexOf(each) > 0 && (
        <button
          class="link"
          aria-label={`Roll back to revision ${each.revision}`}
          onClick={() => change(() => flags.rollBack(flag, each.revision))}
        >
          Roll back to this
        </button>
      ),
    ]);
    const ramp = ({ percent }: Values): void => change(() => flags.ramp(flag, experiment.name, Number(percent)));
    return (
      <>
        <div class="controls">
          {rule && rule.ranges === undefined && (
            <Form submit="Ramp" onSubmit={ramp}>
              <Field key={coverage} label="Users (%)" name="percent" initial={coverage} {...PERCENT} />
            </Form>
          )}
          <button
            class={experiment.isRunning ? "danger" : undefined}
            onClick={() => change(() => (experiment.isRunning ? flags.stop : flags.resume)(flag))}
          >
            {experiment.isRunning ? "Stop" : "Resume"}
          </button>
        </div>
        <p class="quiet">
          Ramping up moves nobody between variations. A stop turns off all the flag's rules, and gives everybody{" "}
          <code>{cell(flag.definition.defaultValue)}</code>.
        </p>
        <Problem error={action.error} />
        <Table label="History" columns={["When", "Change", "Key", ""]} rows={rows} textColumns={3} />
      </>
    );
  };
  return (
    <Card title="Rollout" aside={`Flag ${flagKey}`}>
      <Await of={loaded}>{show}</Await>
    </Card>
  );
}

export function Experiments(): JSX.Element {
  const { values, set } = useAddress();
  const loaded = useLoad(flags.loadExperiments, []);
  const [saved, setSaved] = useState<flags.Saved>();
  const changed = (latest: flags.Saved): void => {
    setSaved(latest);
    loaded.reload();
  };
  const created = (name: string, latest: flags.Saved): void => {
    changed(latest);
    set({ name });
    scrollTo(0, 0);
  };
  const show = (experiments: flags.Experiment[]): JSX.Element => {
    const experiment = chosen(experiments, values.name);
    const { name, flag, isRunning } = experiment ?? {};
    return (
      <>
        {name === undefined ? (
          <Card>
            <Empty title="No experiments yet">
              Create one below. Your app then asks for the flag through OpenFeature or GrowthBook, or a feed does.
            </Empty>
          </Card>
        ) : (
          <div class="controls">
            <Choice
              label="Experiment"
              options={namesOf(experiments)}
              value={name}
              onChange={(next) => set({ name: next })}
            />
            <Badge tone={isRunning ? "good" : "plain"}>{isRunning ? "Running" : flag ? "Stopped" : "Ended"}</Badge>
          </div>
        )}
        <Warnings texts={saved?.warnings} />
        {name !== undefined && <Results experiment={name} />}
        {experiment && flag !== undefined && (
          <Rollout key={name} experiment={experiment} flagKey={flag} onChange={changed} />
        )}
        <NewExperiment key={experiments.length} onCreated={created} />
      </>
    );
  };
  return <Await of={loaded}>{show}</Await>;
}
