import { type Message, textOf } from '../../../providers/message.ts';
import { assist } from '../assistant/assistant.ts';
import { BASELINE, type Version } from '../assistant/versions.ts';
import { runTool, type ScriptedTurn, turnMessages } from '../customers/situation.ts';

export const TOOLS = ['get_order', 'cancel_order', 'get_delivery_slots', 'book_slot'];

export const FLAWLESS: Version = { ...BASELINE, flaws: {} };

/** Returns the version's final text for a turn, with all of its flaws triggered. */
export function answerTo(version: Version, history: Message[], turn: ScriptedTurn): string {
  const messages = [...history, ...turnMessages(turn)];
  for (;;) {
    const reply = assist(version, messages, TOOLS, () => 0);
    if (!reply.tool_calls) return textOf(reply);
    messages.push(reply, ...reply.tool_calls.map((call) => runTool(turn, call)));
  }
}

/** Splits a conversation into its last turn and the right answers that led up to it. */
export function lastTurn(turns: ScriptedTurn[]): { history: Message[]; turn: ScriptedTurn; input: string | Message[] } {
  const turn = turns.at(-1);
  if (!turn) throw new Error('A conversation needs a turn.');
  const history: Message[] = [];
  for (const earlier of turns.slice(0, -1)) {
    const content = answerTo(FLAWLESS, history, earlier);
    history.push({ role: 'user', content: earlier.text }, { role: 'assistant', content });
  }
  return { history, turn, input: history.length > 0 ? [...history, { role: 'user', content: turn.text }] : turn.text };
}
