// Transloadit's Node SDK, tus-js-client and the BlurHash reference, against a server that
// tests/test_media_clients.py has started. Run as `node FILE SCENARIO URL SAMPLES PYTHON`; it fails by throwing.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { createHash, webcrypto } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const { text } = require("node:stream/consumers");
const blurhash = require("blurhash");
const tus = require("tus-js-client");

globalThis.crypto ??= webcrypto; // Node 18 has no such global.
// It also warns of the JSON modules that the SDK imports. Any other warning fails the test.
process.removeAllListeners("warning").on("warning", (warning) => {
  if (!warning.message.startsWith("Importing JSON modules")) console.error(warning);
});

const [scenario, origin, samples, python] = process.argv.slice(2);
const photo = `${samples}/landscape_6.jpg`;
const small = { robot: "/image/resize", use: ":original", width: 300, height: 300 };
const md5 = (bytes) => createHash("md5").update(bytes).digest("hex");
const download = async (url) => Buffer.from(await (await fetch(url)).arrayBuffer());

// The bytes that a Python expression makes of `image`.
function pillow(file, expression) {
  const code = `import sys; from PIL import Image, ImageOps
image = Image.open(sys.stdin.buffer); sys.stdout.buffer.write(${expression})`;
  return execFileSync(python, ["-c", code], { input: file });
}

async function connect(options = { authKey: "ann", authSecret: "ann-secret" }) {
  const { Transloadit } = await import(require.resolve("transloadit"));
  return new Transloadit({ endpoint: `${origin}/media`, validateResponses: true, ...options });
}

function runOn(client, files, params) {
  return client.createAssembly({ files, params, waitForCompletion: true });
}

const scenarios = {
  async uploads() {
    const client = await connect();
    const bytes = fs.readFileSync(photo);
    const status = await client.createAssembly({
      files: { path: photo, video: `${samples}/flower_rotated.mp4`, sound: `${samples}/roar.mp3` },
      uploads: { buffer: bytes, stream: fs.createReadStream(photo), empty: Buffer.alloc(0) },
      params: {
        steps: {
          small: { ...small, output_meta: { dominant_colors: true, has_transparency: true, blurhash: true } },
          thumbs: { robot: "/video/thumbs", use: ":original", count: 2 },
          video: { robot: "/video/encode", use: ":original", preset: "hls-270p" },
          sound: { robot: "/audio/encode", use: ":original" },
          hashed: { robot: "/file/hash", use: "small" },
          zip: { robot: "/file/compress", use: { steps: ["small"], bundle_steps: true }, format: "zip" },
          keep: { robot: "/file/store", use: ["small", ":original"] },
        },
      },
      waitForCompletion: true,
    });
    assert.equal(status.ok, "ASSEMBLY_COMPLETED");
    const counts = Object.fromEntries(Object.entries(status.results).map(([step, files]) => [step, files.length]));
    assert.deepEqual(counts, { ":original": 6, small: 3, thumbs: 2, video: 2, sound: 2, hashed: 3, zip: 1 });
    for (const result of status.results.small) {
      assert.equal(result.original_md5hash, md5(bytes));
      assert.equal(String(pillow(await download(result.ssl_url), 'b"%dx%d" % image.size')), "300x200");
    }
  },

  async errors() {
    const client = await connect();
    const fails = (code, steps, files = {}) => assert.rejects(runOn(client, files, { steps }), { code });
    await fails("ASSEMBLY_STEP_UNKNOWN_ROBOT", { s: { robot: "/no/such" } });
    await fails("IMAGE_RESIZE_VALIDATION", { s: { ...small, width: -1 } });
    await fails("HTTP_IMPORT_NOT_FOUND", { s: { robot: "/http/import", url: `${origin}/nothing` } });
    await fails("INVALID_INPUT_ERROR", { s: { ...small, force_accept: true } }, { file: __filename });
    const declines = { robot: "/file/filter", accepts: [], error_on_decline: true };
    await fails("FILE_FILTER_DECLINED_FILE", { declines }, { photo });
    const login = { host: origin, bucket: "b", key: "k", secret: "s" };
    await fails("S3_NOT_FOUND", { s: { robot: "/s3/import", path: "a", ...login } });
    await fails("WORKER_JOB_ERROR", { s: { robot: "/s3/store", ...login } }, { photo });
    assert.equal((await client.listAssemblies({ type: "failed" })).count, 5);
    const stranger = await connect({ authKey: "ann", authSecret: "wrong" });
    await assert.rejects(stranger.listAssemblies(), { code: "INVALID_SIGNATURE" });
  },

  async lifecycle() {
    const client = await connect();
    const first = await runOn(client, { photo }, { steps: { small } });
    const replay = await client.replayAssembly(first.assembly_id);
    assert.equal((await client.awaitAssemblyCompletion(replay.assembly_id)).results.small.length, 1);
    const waiting = await client.createAssembly({ params: { steps: { small } }, expectedUploads: 1 });
    assert.equal((await client.cancelAssembly(waiting.assembly_id)).ok, "ASSEMBLY_CANCELED");
    const listed = await client.streamAssemblies({ pagesize: 2 }).toArray();
    assert.deepEqual(
      listed.map((item) => item.id),
      [waiting, replay, first].map((each) => each.assembly_id),
    );
    const resumed = await client.createAssembly({ params: { steps: { small } }, expectedUploads: 1 });
    const options = { assemblyUrl: resumed.assembly_ssl_url, files: { photo }, waitForCompletion: true };
    assert.equal((await client.resumeAssemblyUploads(options)).results.small.length, 1);
  },

  async templates() {
    const client = await connect();
    const { id } = await client.createTemplate({ name: "small", template: { steps: { small } } });
    await client.editTemplate(id, { name: "tiny", template: { steps: { small: { ...small, width: 30 } } } });
    assert.equal((await client.getTemplate(id)).content.steps.small.width, 30);
    assert.equal((await client.listTemplates()).items[0].name, "tiny");
    const bearer = await connect({ authToken: (await client.mintBearerToken()).access_token });
    assert.equal((await runOn(bearer, { photo }, { template_id: id })).results.small[0].meta.width, 30);
    assert.equal((await client.deleteTemplate(id)).ok, "TEMPLATE_DELETED");
    await assert.rejects(client.getTemplate(id), { code: "TEMPLATE_NOT_FOUND" });

    const login = { name: "s3", type: "s3", content: { key: "k", secret: "s", bucket: "b" } };
    const { credential } = await client.createTemplateCredential(login);
    await client.editTemplateCredential(credential.id, { ...login, name: "aws" });
    assert.equal((await client.getTemplateCredential(credential.id)).credential.name, "aws");
    await client.deleteTemplateCredential(credential.id);
    assert.deepEqual((await client.listTemplateCredentials()).credentials, []);
  },

  async notifications() {
    const { verifyWebhookSignature } = await import(require.resolve("@transloadit/utils"));
    const receiver = http.createServer().listen(0, "127.0.0.1");
    await once(receiver, "listening");
    const receive = async () => {
      const [request, response] = await once(receiver, "request");
      const form = new URLSearchParams(await text(request));
      response.end();
      const signed = { rawBody: form.get("transloadit"), signatureHeader: form.get("signature") };
      assert.ok(await verifyWebhookSignature({ ...signed, authSecret: "ann-secret" }));
      return JSON.parse(signed.rawBody);
    };
    const client = await connect();
    const params = { steps: { small }, notify_url: `http://127.0.0.1:${receiver.address().port}/` };
    const [notified, status] = await Promise.all([receive(), runOn(client, { photo }, params)]);
    assert.deepEqual(notified.results, status.results);
    const [again] = await Promise.all([receive(), client.replayAssemblyNotification(status.assembly_id)]);
    assert.equal(again.assembly_id, status.assembly_id);
  },

  async tus() {
    const client = await connect();
    const bytes = fs.readFileSync(photo);
    const status = await client.createAssembly({ params: { steps: { small } }, expectedUploads: 1 });
    const metadata = { assembly_url: status.assembly_ssl_url, fieldname: "file", filename: "groß.jpg" };
    const options = { endpoint: status.tus_url, metadata, chunkSize: 100_000 };
    const uploadUrl = await new Promise((resolve, onError) => {
      const onChunkComplete = () => upload.abort().then(() => resolve(upload.url));
      const upload = new tus.Upload(bytes, { ...options, onError, onChunkComplete });
      upload.start();
    });
    const offsets = [];
    await new Promise((onSuccess, onError) => {
      const onChunkComplete = (_, accepted) => offsets.push(accepted);
      new tus.Upload(bytes, { ...options, uploadUrl, onSuccess, onError, onChunkComplete }).start();
    });
    assert.deepEqual(offsets, [200_000, 300_000, bytes.length]);
    const [upload] = (await client.awaitAssemblyCompletion(status.assembly_id)).uploads;
    assert.deepEqual([upload.name, upload.md5hash, upload.tus_upload_url], ["groß.jpg", md5(bytes), uploadUrl]);
  },

  async blurhash() {
    const client = await connect();
    for (const [x, y] of [[4, 3], [1, 1], [9, 9]]) {
      const steps = { s: { robot: "/image/placeholder", components_x: x, components_y: y } };
      const ours = (await runOn(client, { photo }, { steps })).results.s[0].meta.blurhash;
      const upright = 'ImageOps.exif_transpose(image).resize((300, 200)).convert("RGBA").tobytes()';
      const pixels = pillow(fs.readFileSync(photo), upright);
      const theirs = blurhash.encode(new Uint8ClampedArray(pixels), 300, 200, x, y);
      assert.equal(ours.length, theirs.length);
      const [a, b] = [ours, theirs].map((hash) => blurhash.decode(hash, 32, 32));
      const meanError = a.reduce((sum, level, i) => sum + Math.abs(level - b[i]), 0) / a.length;
      // A component has 19 steps, and many of 81 round the other way at another size.
      assert.ok(meanError < (x * y > 20 ? 5 : 2), `${ours} is ${meanError} levels from ${theirs}`);
    }
  },
};

scenarios[scenario]().then(
  () => process.exit(0),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
