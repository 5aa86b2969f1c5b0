import type { Message } from '../../providers/message.ts';
import { assist } from './assistant/assistant.ts';
import { BASELINE, type Version } from './assistant/versions.ts';
import { TOOLS } from './generate/play.ts';
import { seeded } from './random.ts';
import { customerVisit, playVisit } from './visits.ts';

/** The share of conversations that send each signal. Signals are random, and do not depend on the answer. */
const SIGNALS = { thumbs_up: 0.04, thumbs_down: 0.02, hand_off: 0.015, abandoned: 0.03 };

export interface PastConversation {
  id: string;
  category: string | undefined;
  model: string;
  messages: Message[];
  signals: string[];
}

/** One day of the shop's traffic, played with no server. The same seed gives the same day. */
export function pastDay(seed: string, count: number, version: Version = BASELINE): Promise<PastConversation[]> {
  const conversations = Array.from({ length: count }, async (_, n): Promise<PastConversation> => {
    const random = seeded(`${seed}/${n}`);
    const { category, turns } = customerVisit(random, 'even');
    const messages = await playVisit(turns, (sofar) => assist(version, sofar, TOOLS, random));
    const signals = Object.entries(SIGNALS).flatMap(([name, chance]) => (random() < chance ? name : []));
    return { id: `${seed}-chat-${n + 1}`, category, model: 'large-2026-06', messages, signals };
  });
  return Promise.all(conversations);
}
