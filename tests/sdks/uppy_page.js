// The script of a page that uploads with Uppy. It takes its orders from /order, and posts what happened to /report.
const { Uppy } = require("@uppy/core");
const Transloadit = require("@uppy/transloadit").default;

async function upload() {
  const { service, assemblyOptions, names } = await (await fetch("/order")).json();
  const uppy = new Uppy().use(Transloadit, { service, assemblyOptions, waitForEncoding: true, errorReporting: false });
  const results = [];
  uppy.on("transloadit:result", (step, result) => {
    results.push({ step, name: result.original_name, url: result.ssl_url });
  });
  for (const name of names) uppy.addFile({ name, data: await (await fetch(`/files/${name}`)).blob() });
  const outcome = await uppy.upload();
  for (const result of results) {
    const picture = await globalThis.createImageBitmap(await (await fetch(result.url)).blob());
    result.width = picture.width;
  }
  const errors = outcome.failed.map((file) => file.error);
  return { results, errors, ok: outcome.transloadit?.[0]?.ok };
}

upload()
  .catch((error) => ({ errors: [String(error)] }))
  .then((report) => fetch("/report", { method: "POST", body: JSON.stringify(report) }));
