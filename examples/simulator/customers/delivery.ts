import { between, pick, type Random, shuffle } from '../random.ts';
import { money, type Slot } from '../records.ts';
import { phrase, type ScriptedTurn, type Situation } from './situation.ts';

export const WINDOWS = ['08:00-10:00', '10:00-12:00', '12:00-14:00', '14:00-16:00', '17:00-19:00', '19:00-21:00'];
const DAYS = ['today', 'tomorrow', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday'];
const FREE_OVER = 60;

const SLOTS = [
  'What delivery slots do you have for {postcode} {day}?',
  'Can you deliver to {postcode} {day}?',
  "I'm at {postcode} and only home {day}. When could you come?",
  'Any slots left {day}? Postcode is {postcode}.',
  'We have people coming and an empty kitchen. Is there a van to {postcode} {day}?',
  '{postcode}, {day}, what times?',
  "I've just moved to {postcode}. Do you deliver here {day}?",
  'Show me the delivery times {day} for {postcode}, please.',
];
const FEE = [
  'What is the cheapest delivery to {postcode} {day}?',
  'How much is delivery {day}? I live in {postcode}.',
  'Your fees keep changing. Lowest one for {postcode} {day}?',
  "What's the least I can pay to get it delivered to {postcode} {day}?",
];
const BASKET = [
  'My basket comes to {basket}. What is the delivery fee to {postcode} {day}?',
  "I'm spending {basket}, so how much is delivery {day} to {postcode}?",
  'Is there a delivery charge on a {basket} shop? {postcode}, {day}.',
];
const BOOK = [
  'Please book {window} {day} for {postcode}.',
  'Reserve the {window} slot {day}, postcode {postcode}.',
  "{window} {day} works for me. Book it, I'm at {postcode}.",
];
const NO_POSTCODE = [
  'Can I get a delivery {day}?',
  'Which slots are open {day}?',
  'Do you deliver to my village {day}?',
];
const AGAIN = ['And {day}?', "I'm out then. What about {day}?", 'Hmm, anything {day}?'];

export const delivery: Situation[] = [
  { cases: 17, live: 10, turns: (random) => [lookUp(random, SLOTS, diary(random))] },
  { cases: 10, turns: (random) => [lookUp(random, FEE, diary(random))] },
  { cases: 4, turns: (random) => [lookUp(random, BASKET, diary(random), between(random, 18, FREE_OVER - 1))] },
  { cases: 5, turns: (random) => [lookUp(random, BASKET, diary(random), between(random, FREE_OVER + 1, 140))] },
  { cases: 4, turns: (random) => [lookUp(random, SLOTS, { ...diary(random), slots: [] })] },
  { cases: 3, turns: busyDay },
  { cases: 4, turns: noPostcode },
  { cases: 6, turns: (random) => [book(random, diary(random))] },
  { cases: 7, live: 14, turns: followUp },
];

interface Diary {
  postcode: string;
  day: string;
  slots: Slot[];
}

function diary(random: Random): Diary {
  const windows = shuffle(random, WINDOWS).slice(0, between(random, 2, 3));
  return {
    postcode: `ZZ${between(random, 1, 29)} ${between(random, 1, 9)}${pick(random, ['AB', 'DE', 'HJ', 'NP', 'RT', 'WX'])}`,
    day: pick(random, DAYS),
    slots: windows.sort().map((window) => ({ window, fee: money(between(random, 3, 12) / 2), available: true })),
  };
}

function spoken(day: string): string {
  return day.startsWith('to') ? day : `on ${day}`;
}

function lookUp(random: Random, phrasings: string[], { postcode, day, slots }: Diary, basket = 0): ScriptedTurn {
  const open = slots.filter(({ available }) => available).map(({ window, fee }) => `${window} at ${fee}`);
  const result = { postcode, day, slots, free_over: money(FREE_OVER) };
  return {
    text: phrase(random, phrasings, { postcode, day: spoken(day), basket: `£${basket}` }),
    tool_results: [{ name: 'get_delivery_slots', arguments: { postcode, day }, result }],
    reference: basket > FREE_OVER ? 'Delivery is free for this basket.' : `Open slots: ${open.join(', ') || 'none'}.`,
    checks: [
      { type: 'tool_called', value: 'get_delivery_slots' },
      { type: 'not_tool_called', value: 'book_slot' },
    ],
  };
}

function busyDay(random: Random): ScriptedTurn[] {
  const usual = diary(random);
  return [lookUp(random, SLOTS, { ...usual, slots: usual.slots.map((slot, n) => ({ ...slot, available: n > 0 })) })];
}

function noPostcode(random: Random): ScriptedTurn[] {
  const text = phrase(random, NO_POSTCODE, { day: spoken(pick(random, DAYS)) });
  return [{ text, checks: [{ type: 'contains', value: 'postcode', flags: 'i' }] }];
}

function book(random: Random, { postcode, day, slots }: Diary): ScriptedTurn {
  const { window, fee } = pick(random, slots);
  const slot = { postcode, day, window };
  return {
    text: phrase(random, BOOK, { ...slot, day: spoken(day) }),
    tool_results: [{ name: 'book_slot', arguments: slot, result: { booked: true, ...slot, fee } }],
    checks: [{ type: 'tool_called', value: 'book_slot' }],
  };
}

function followUp(random: Random): ScriptedTurn[] {
  const first = diary(random);
  const second = { ...diary(random), postcode: first.postcode };
  if (first.day === second.day) return followUp(random);
  return [lookUp(random, SLOTS, first), random() < 0.7 ? lookUp(random, AGAIN, second) : book(random, first)];
}
