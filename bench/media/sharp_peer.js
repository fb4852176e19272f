// Three sharp pipelines for each photo, all started at once.
// POST / with {"files", "sizes", "quality", "out"} writes OUT/SIZE-NAME, and answers when all are written.
const http = require("node:http");
const path = require("node:path");
const { json } = require("node:stream/consumers");
const sharp = require("sharp");

// An upload is new to a server, so no round may reuse the last one's work.
sharp.cache(false);

const server = http.createServer(async (request, response) => {
  const { files, sizes, quality, out } = await json(request);
  const render = (file, size) =>
    sharp(file)
      .rotate()
      .resize(size, size, { fit: "inside" })
      .jpeg({ quality })
      .toFile(path.join(out, `${size}-${path.basename(file)}`));
  await Promise.all(files.flatMap((file) => sizes.map((size) => render(file, size))));
  response.end(`sharp ${sharp.versions.sharp}`);
});
server.listen(0, "127.0.0.1", () => console.log(`listening on 127.0.0.1:${server.address().port}.`));
