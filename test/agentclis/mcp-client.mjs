// An MCP client on the official SDK: node mcp-client.mjs COMMAND ARG...
// Each line of input is a step, and each line of output what came of it.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "panemesh-test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

let background;
for await (const line of createInterface({ input: process.stdin })) {
  const { step, ...call } = JSON.parse(line);
  let answer = {};
  if (step === "list") {
    answer = await client.listTools();
  } else if (step === "begin") {
    background = new AbortController();
    client.callTool(call, undefined, { signal: background.signal }).catch(() => {});
  } else if (step === "cancel") {
    background.abort();
  } else {
    answer = await client.callTool(call).catch((error) => ({ code: error.code }));
  }
  console.log(JSON.stringify(answer));
}
await client.close();
