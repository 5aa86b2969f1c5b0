import { between, pick, type Random } from '../random.ts';

const OPENINGS = [
  'Hi!',
  'Hello there.',
  'Good morning.',
  'Quick one.',
  'Sorry to bother you.',
  'Third time asking.',
  'Your app keeps crashing so I will ask here.',
  'New customer here.',
  'Doing the big shop.',
  'Right.',
  'Excuse my English, I am learning.',
  'On the bus, bad signal.',
];
const CLOSINGS = [
  'Thanks!',
  'Thank you very much.',
  'Cheers.',
  'In a hurry.',
  'Just a straight answer please.',
  'The website was no help.',
  'Ta x',
  '🙏',
];
const TYPOS: Record<string, string> = {
  allergy: 'alergy',
  allergic: 'alergic',
  allergens: 'alergens',
  calories: 'calaries',
  cheapest: 'cheepest',
  chocolate: 'choclate',
  daughter: 'dauter',
  delivery: 'delivry',
  does: 'dose',
  mozzarella: 'mozarella',
  please: 'pls',
  raspberry: 'rasberry',
  spaghetti: 'spagetti',
  substitute: 'substitue',
  the: 'teh',
  tomorrow: 'tommorow',
  what: 'wat',
  with: 'wiht',
  yoghurt: 'yogurt',
  you: 'u',
};

/** Adds the greetings, typos and letter case with which a customer might type the text. */
export function inSomeVoice(random: Random, text: string, opensConversation: boolean): string {
  const opening = opensConversation && random() < 0.35 ? `${pick(random, OPENINGS)} ` : '';
  const closing = random() < 0.25 ? ` ${pick(random, CLOSINGS)}` : '';
  const said = opening + text + closing;
  const manner = random();
  if (manner < 0.04) return said.toUpperCase();
  if (manner < 0.2) return said.toLowerCase().replace(/'|[?.]$/g, '');
  if (manner < 0.42) return said.replace(/[a-z]+/gi, (word) => (random() < 0.7 && TYPOS[word.toLowerCase()]) || word);
  return said;
}

/** The domain and the range of phone numbers are both reserved for fiction. */
export function contactDetails(random: Random): string {
  const number = between(random, 100, 999);
  return pick(random, [`Reach me on shopper${number}@example.com.`, `Ring me on +44 7700 900${number}.`]);
}
