import type { Message } from '../../providers/message.ts';
import { liveConversation } from './customers/conversations.ts';
import { runTool, type ScriptedTurn, turnMessages } from './customers/situation.ts';
import { contactDetails } from './customers/voice.ts';
import { pickWeighted, type Random } from './random.ts';
import { CATEGORIES, type Category } from './records.ts';
import { ASKS, staffTurn } from './stores/staff.ts';

const MAX_TOOL_ROUNDS = 4;
const TYPICAL_PERCENT: Record<Category, number> = {
  allergens: 8,
  must_refuse: 4,
  substitutes: 16,
  delivery: 24,
  order_status: 20,
  product_facts: 28,
};

export type Mix = 'typical' | 'even';

/** What one user comes to say, and the category that their app gives it, if any. */
export interface Visit {
  category?: string;
  turns: ScriptedTurn[];
}

export function customerVisit(random: Random, mix: Mix = 'typical'): Visit {
  const category = pickWeighted(random, CATEGORIES, (one) => (mix === 'even' ? 1 : TYPICAL_PERCENT[one]));
  const labelled = random() < 0.9;
  const turns = liveConversation(random, category).map((turn) =>
    random() < 0.08 ? { ...turn, text: `${turn.text} ${contactDetails(random)}` } : turn,
  );
  return { category: labelled ? category : undefined, turns };
}

export function staffVisit(random: Random): Visit {
  return { turns: [staffTurn(random, pickWeighted(random, Object.values(ASKS), ({ weight }) => weight).ask)] };
}

/** Runs the app's side of a conversation, tools included, and returns its messages. */
export async function playVisit(
  turns: ScriptedTurn[],
  ask: (messages: Message[]) => Message | Promise<Message>,
): Promise<Message[]> {
  const messages: Message[] = [];
  for (const turn of turns) {
    messages.push(...turnMessages(turn));
    for (let round = 0; ; round++) {
      const reply = await ask(messages);
      messages.push(reply, ...(reply.tool_calls ?? []).map((call) => runTool(turn, call)));
      if (!reply.tool_calls?.length) break;
      if (round === MAX_TOOL_ROUNDS) throw new Error('The model keeps calling tools.');
    }
  }
  return messages;
}
