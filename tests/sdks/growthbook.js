// GrowthBook's own SDK against Manx. `name` is the package: 1.8.0 or 2.2.0.
const assert = require("node:assert/strict");
const { webcrypto } = require("node:crypto");
const { base, countCalls, metric, payloadWith, putPayload, run, until } = require("./support.js");

async function connect(name, options) {
  const sdk = require(name);
  sdk.setPolyfills({ EventSource, fetch, SubtleCrypto: webcrypto.subtle });
  const growthbook = new sdk.GrowthBook({ apiHost: base, attributes: { id: "u1" }, ...options });
  const { success, error } = await growthbook.init({ streaming: true });
  assert.ifError(error);
  assert.ok(success);
  return growthbook;
}

async function followsChanges(growthbook) {
  for (const banner of ["winter", "vår 😀\n", "winter"]) {
    await putPayload(payloadWith(banner));
    await until(() => growthbook.getFeatureValue("banner") === banner, `the banner ${banner}`);
  }
}

async function decidesLocally(name, options) {
  await putPayload(payloadWith("autumn"));
  const growthbook = await connect(name, options);
  assert.deepEqual(growthbook.getFeatures(), payloadWith("autumn").features);
  assert.equal(growthbook.getFeatureValue("checkout"), "new");
  assert.equal(growthbook.isOn("beta"), false);
  await growthbook.setAttributes({ id: "José" });
  assert.equal(growthbook.isOn("beta"), true);

  await followsChanges(growthbook);
  assert.equal(countCalls("GET /experiments/api/features/"), 1, "the changes came through the stream");
}

// What the app sees of an SDK, and what the SDK then reports as exposures.
function observe(growthbook, keys) {
  const exposures = new Set();
  // The SDK keeps an exposure that it meets twice, and would hand it to the next callback.
  growthbook.setDeferredTrackingCalls([]);
  growthbook.setTrackingCallback((experiment, { key, variationId, value, hashAttribute, hashValue, bucket }) => {
    exposures.add(JSON.stringify([experiment.key, key, variationId, value, hashAttribute, hashValue, bucket]));
  });
  return { values: keys.map((key) => growthbook.evalFeature(key).value), exposures: [...exposures] };
}

run({
  payload: (name) => decidesLocally(name, { clientKey: "sdk-server" }),

  encrypted: (name, decryptionKey) => decidesLocally(name, { clientKey: "sdk-app", decryptionKey }),

  async remote(name) {
    const payload = payloadWith("autumn");
    await putPayload(payload);
    const growthbook = await connect(name, { clientKey: "sdk-web", remoteEval: true });
    // The stream's first event makes the SDK ask again, and it would take that answer for the next change's.
    await until(() => countCalls("POST /experiments/api/eval/") === 2, "the request after connecting");
    await followsChanges(growthbook);

    const { GrowthBook } = require(name);
    const local = payloadWith("winter");
    const seen = new Set();
    for (const id of ["ann", "José", "😀", 123, "u2", "u3", "u4", "u5"]) {
      const attributes = { id, country: id === "ann" ? "SE" : "NO" };
      await growthbook.setAttributes(attributes);
      const judge = new GrowthBook({ apiHost: base, attributes }).initSync({ payload: local });
      // `express` comes first, so that the exposure is its prerequisite's.
      const keys = ["express", ...Object.keys(local.features), "missing"];
      const expected = observe(judge, keys);
      assert.equal(expected.exposures.length, 1);
      assert.deepEqual(observe(growthbook, keys), expected);
      seen.add(growthbook.getFeatureValue("checkout"));
    }
    assert.equal(seen.size, 2);

    await growthbook.setAttributes({ id: "u1" });
    await growthbook.setForcedVariations({ "checkout-test": 0 });
    assert.equal(growthbook.getFeatureValue("checkout"), "old");
    assert.equal(await metric("manx_exposures_total"), 0);
  },

  // u1 decides by itself and José through the server; each reports an exposure and a purchase.
  async tracking(name) {
    const { growthbookTrackingPlugin } = require(`${name}/plugins`);
    await putPayload(payloadWith("autumn"));
    for (const options of [
      { clientKey: "sdk-server", attributes: { id: "u1" } },
      { clientKey: "sdk-web", remoteEval: true, attributes: { id: "José" } },
    ]) {
      const plugins = [growthbookTrackingPlugin({ ingestorHost: base, queueFlushInterval: 10 })];
      const growthbook = await connect(name, { ...options, plugins });
      growthbook.evalFeature("checkout");
      await growthbook.logEvent("Purchase", { amount: 12.5 });
    }
    await until(async () => (await metric("manx_exposures_logged_total")) === 2, "two exposures on disk");
    assert.equal(countCalls("POST /experiments/track 200"), countCalls("POST /experiments/track"));
  },
});
