// What a Maestro script can see. It evaluates to the function that runs one script.
(function () {
  const callOut = globalThis.callOut;
  delete globalThis.callOut;
  const ask = (...question) => {
    const answer = JSON.parse(callOut(JSON.stringify(question)));
    if ("error" in answer) throw new Error(answer.error);
    return answer.value;
  };
  const shown = (value) => (typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value) : String(value));
  const log = (...parts) => void ask("log", parts.map(shown).join(" "));
  // Maestro gives the names of headers in lower case. Here any other case finds them too.
  const inAnyCase = (headers) => new Proxy(
    Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
    { get: (own, name) => own[name] ?? own[String(name).toLowerCase()] });
  const send = (method) => (url, options) => {
    const answer = ask("http", String(url), { ...options, method: method || options?.method || "GET" });
    return { ...answer, headers: inAnyCase(answer.headers) };
  };
  const methodsOf = (call) => new Proxy({}, { get: (_, name) => (...values) => call(name, values) });

  const changing = {
    output: {},
    console: { log, info: log, warn: log, error: log, debug: log },
    http: { get: send("GET"), post: send("POST"), put: send("PUT"), delete: send("DELETE"), request: send() },
    faker: methodsOf((topic, values) =>
      topic === "expression" ? ask("fake", topic, "", values) : methodsOf((name, given) => ask("fake", topic, name, given))),
    Date, performance, globalThis,
  };
  const fixed = {
    json: (text) => JSON.parse(text),
    relativePoint: (x, y) => `${Math.ceil(x * 100)}%,${Math.ceil(y * 100)}%`,
  };

  // While a flow is loaded, an expression is tried ahead of time. It must not depend on the run.
  let job, dependsOnRun;
  const atRunTime = (value) => {
    if (!job.ahead) return value;
    dependsOnRun = true;
    throw new Error("Known only at run time");
  };
  const random = Math.random;
  Math.random = () => atRunTime(random());
  const maestro = new Proxy({}, {
    get: (own, name) => (name === "platform" ? job.platform : atRunTime(name === "copiedText" ? job.copied ?? undefined : own[name])),
  });

  // A name that nothing defines is undefined, which is what lets a flow write `${NAME || "default"}`.
  const scope = new Proxy({}, {
    has: (_, name) => name !== "eval",
    get(_, name) {
      if (typeof name !== "string") return undefined;
      if (name === "maestro") return maestro;
      if (Object.hasOwn(changing, name)) return atRunTime(changing[name]);
      if (Object.hasOwn(fixed, name)) return fixed[name];
      if (Object.hasOwn(job.env, name)) return job.env[name] === null ? atRunTime(undefined) : job.env[name];
      return globalThis[name];
    },
    set: (_, name, value) => Reflect.set(name === "output" ? atRunTime(changing) : job.env, name, value),
  });
  // A shared variable is the function's own, so that `var` in the source means it too.
  const slots = new Map();
  const evaluate = (source) => {
    const shared = Object.entries(job.shared ?? {}), names = shared.map(([name]) => name);
    const start = shared.map(([name, slot]) => (Object.hasOwn(job.env, name) ? job.env[name] : slots.get(slot)));
    const keep = (...values) => job.isFile || shared.forEach(([, slot], at) => slots.set(slot, values[at]));
    const body = `try { return eval($source); } finally { $keep(${names}); }`;
    return new Function("scope", `with (scope) return function (${["$source", "$keep", ...names]}) { ${body} };`)(scope)(source, keep, ...start);
  };

  return (request) => {
    [job, dependsOnRun] = [JSON.parse(request), false];
    let outcome;
    try {
      if (job.parse) new Function(job.parse);
      outcome = { value: String(evaluate(job.source)) };
    } catch (error) {
      const line = /<input>:(\d+)/.exec(error?.stack)?.[1];
      outcome = { error: String(error), line: line && line - (job.parse ? 2 : 0) };
    }
    return JSON.stringify(dependsOnRun ? { value: null } : outcome);
  };
})();
