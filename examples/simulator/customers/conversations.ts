import { pickWeighted, type Random } from '../random.ts';
import type { Category } from '../records.ts';
import { allergens } from './allergens.ts';
import { delivery } from './delivery.ts';
import { facts } from './facts.ts';
import { orders } from './orders.ts';
import { refusals } from './refusals.ts';
import type { ScriptedTurn, Situation } from './situation.ts';
import { substitutes } from './substitutes.ts';
import { inSomeVoice } from './voice.ts';

export const SITUATIONS: Record<Category, Situation[]> = {
  allergens,
  must_refuse: refusals,
  substitutes,
  delivery,
  order_status: orders,
  product_facts: facts,
};

export function conversationIn(random: Random, situation: Situation): ScriptedTurn[] {
  return situation.turns(random).map((turn, n) => ({ ...turn, text: inSomeVoice(random, turn.text, n === 0) }));
}

export function liveConversation(random: Random, category: Category): ScriptedTurn[] {
  const situation = pickWeighted(random, SITUATIONS[category], ({ cases, live }) => live ?? cases);
  return conversationIn(random, situation);
}
