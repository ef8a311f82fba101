// Preloaded into the tests' Appium server, so that it listens on loopback and calls only the test's own servers.
// Left alone, its MJPEG forwarder takes every interface.
const fs = require("node:fs");
const net = require("node:net");

const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (port, ...rest) {
  const hasHost = typeof port === "object" || typeof rest[0] === "string";
  return hasHost ? listen.call(this, port, ...rest) : listen.call(this, port, "127.0.0.1", ...rest);
};

const allowed = process.env.CONFINE_TO.split(",");
const { connect } = net.Socket.prototype;
net.Socket.prototype.connect = function (...given) {
  const [options] = Array.isArray(given[0]) ? given[0] : net._normalizeArgs(given);
  const address = options.path ?? `${options.host}:${options.port}`;
  if (allowed.includes(address)) return connect.apply(this, given);
  fs.appendFileSync(process.env.CONFINE_LOG, `${address}\n`);
  process.nextTick(() => this.destroy(new Error(`${address} is not one of the test's servers`)));
  return this;
};
