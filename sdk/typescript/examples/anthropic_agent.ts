// Lets Claude use a box. Usage: node anthropic_agent.ts "TASK" [MODEL], with ANTHROPIC_API_KEY set.

import Anthropic from "@anthropic-ai/sdk";
import { Client } from "deskbox";

const MOST_TURNS = 50;
const [task, model = "claude-sonnet-5-5"] = process.argv.slice(2);
const claude = new Anthropic();

await using box = await new Client().lease({ spec: { url: "/usr/share/deskbox/welcome.html" } });
const tools = (await box.declareTools("anthropic")).tools as Anthropic.ToolUnion[];
const messages: Anthropic.MessageParam[] = [{ role: "user", content: task }];
for (let turn = 0; turn < MOST_TURNS; turn++) {
  const { content } = await claude.messages.create({ model, max_tokens: 4096, tools, messages });
  for (const block of content) if (block.type === "text") console.log(block.text);
  const results = (await box.callTool(content)).result as Anthropic.ToolResultBlockParam[];
  if (results.length === 0) break;
  messages.push({ role: "assistant", content }, { role: "user", content: results });
}
