// Lets an OpenAI model use a box. Usage: node openai_agent.ts "TASK" [MODEL], with OPENAI_API_KEY set.

import { Client } from "deskbox";
import OpenAI from "openai";

const MOST_TURNS = 50;
const [task, model = "gpt-6-sol"] = process.argv.slice(2);
const { responses } = new OpenAI();

await using box = await new Client().lease({ spec: { url: "/usr/share/deskbox/welcome.html" } });
const tools = (await box.declareTools("openai")).tools as OpenAI.Responses.Tool[];
let reply = await responses.create({ model, tools, input: task });
for (let turn = 0; turn < MOST_TURNS; turn++) {
  console.log(reply.output_text);
  // A call with a safety check is refused, until a person agrees and you pass `confirmed: true`.
  const input = (await box.callTool(reply.output)).result as OpenAI.Responses.ResponseInput;
  if (input.length === 0) break;
  reply = await responses.create({ model, tools, input, previous_response_id: reply.id });
}
