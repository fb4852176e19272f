// Of every 100 requests it holds 70 for 20 ms, 25 for 40 ms and 5 for 100 ms: those are its p50, p90 and p99.
const http = require("node:http");

let count = 0;
const server = http.createServer((request, response) => {
  const place = (count++ * 37) % 100;
  setTimeout(() => response.end("{}"), place < 70 ? 20 : place < 95 ? 40 : 100);
});
server.listen({ host: "127.0.0.1", backlog: 4096, port: 0 }, () => {
  console.log(`listening on 127.0.0.1:${server.address().port}.`);
});
