// Lets Gemini use a box. Usage: node gemini_agent.ts "TASK" [MODEL], with GEMINI_API_KEY set.

import { type Content, GoogleGenAI, type Part, type Tool } from "@google/genai";
import { Client } from "deskbox";

const MOST_TURNS = 50;
const [task, model = "gemini-3.5-flash"] = process.argv.slice(2);
const { models } = new GoogleGenAI({});

await using box = await new Client().lease({ spec: { url: "/usr/share/deskbox/welcome.html" } });
const tools = (await box.declareTools("gemini")).tools as Tool[];
const contents: Content[] = [{ role: "user", parts: [{ text: task }] }];
for (let turn = 0; turn < MOST_TURNS; turn++) {
  const reply = await models.generateContent({ model, contents, config: { tools } });
  const parts = reply.candidates?.[0].content?.parts ?? [];
  for (const { text } of parts) if (text) console.log(text);
  // A call with a safety decision is refused, until a person agrees and you pass `confirmed: true`.
  const results = (await box.callTool(parts)).result as Part[];
  if (results.length === 0) break;
  contents.push({ role: "model", parts }, { role: "user", parts: results });
}
