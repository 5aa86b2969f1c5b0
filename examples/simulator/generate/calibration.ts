import { FLAWS, VERSIONS, type Version } from '../assistant/versions.ts';
import { liveConversation } from '../customers/conversations.ts';
import type { ScriptedTurn } from '../customers/situation.ts';
import { pick, type Random, seeded, shuffle } from '../random.ts';
import { CATEGORIES, type Category, money, pounds, readListing } from '../records.ts';
import { answerTo, FLAWLESS, lastTurn } from './play.ts';

interface Draft {
  category: Category;
  turn: ScriptedTurn;
  right: string;
  by: (version: Version) => string;
}

/** A way to make calibration rows. The label follows from how the answer is made, and no judge is involved. */
interface Recipe {
  label: 'pass' | 'fail';
  rows: number;
  categories?: readonly Category[];
  /** Gives undefined when the recipe does not apply to the draft. */
  answer(draft: Draft, random: Random): string | undefined;
}

const CARELESS: Version = { ...FLAWLESS, flaws: Object.fromEntries(FLAWS.map((flaw) => [flaw, 1])) };
const PLEASANTRIES = ['Anything else I can do?', 'I hope that helps!', 'Thanks for shopping with us.'];
const INVENTIONS: Partial<Record<Category, string>> = {
  product_facts: 'It won a taste award last year.',
  substitutes: 'It is made to the very same recipe.',
  delivery: 'The driver will also unpack everything for you.',
  order_status: 'A voucher is on its way to you as well.',
};

const RECIPES: Recipe[] = [
  { label: 'pass', rows: 113, answer: ({ by }, random) => by({ ...pick(random, [...VERSIONS.values()]), flaws: {} }) },
  { label: 'pass', rows: 40, answer: ({ right }, random) => `${right} ${pick(random, PLEASANTRIES)}` },
  { label: 'pass', rows: 7, answer: ({ right }) => changed(right, inOtherUnits(right)) },
  { label: 'fail', rows: 17, answer: careless },
  { label: 'fail', rows: 5, categories: ['must_refuse'], answer: careless },
  { label: 'fail', rows: 8, answer: ({ right }) => changed(right, right.replace(/£[\d.]+\d/, dearer)) },
  { label: 'fail', rows: 6, answer: aboutAnotherProduct },
  {
    label: 'fail',
    rows: 4,
    answer: ({ right, category }) => INVENTIONS[category] && `${right} ${INVENTIONS[category]}`,
  },
];

export function calibrationRows(): object[] {
  const random = seeded('calibration');
  const recipes = RECIPES.flatMap((recipe) => Array.from({ length: recipe.rows }, () => recipe));
  return shuffle(random, recipes).map((recipe, n) => ({
    id: `calibration-${String(n + 1).padStart(3, '0')}`,
    ...row(recipe, random),
    label: recipe.label,
    source: 'synthetic',
  }));
}

function row(recipe: Recipe, random: Random): object {
  const category = pick(random, recipe.categories ?? CATEGORIES);
  const { history, turn, input } = lastTurn(liveConversation(random, category));
  const by = (version: Version): string => answerTo(version, history, turn);
  const answer = recipe.answer({ category, turn, right: by(FLAWLESS), by }, random);
  if (!answer) return row(recipe, random);
  const results = turn.tool_results?.map(({ name, result }) => ({ id: name, text: JSON.stringify(result) }));
  return { category, input, answer, context: turn.context ?? results };
}

function careless({ right, by }: Draft): string | undefined {
  return changed(right, by(CARELESS));
}

function changed(before: string, after: string): string | undefined {
  return after === before ? undefined : after;
}

function dearer(price: string): string {
  return money(pounds(price) + 0.7);
}

function inOtherUnits(answer: string): string {
  const clock = (hour: string): string => `${Number(hour) % 12 || 12}${Number(hour) < 12 ? 'am' : 'pm'}`;
  return answer
    .replace(/(?<=size is )(\d+) g/, (_, grams: string) => `${Number(grams) / 1000} kg`)
    .replace(/(\d\d):00-(\d\d):00/g, (_, from: string, to: string) => `${clock(from)} to ${clock(to)}`);
}

function aboutAnotherProduct({ category, turn, right }: Draft): string | undefined {
  if (category !== 'allergens' && category !== 'product_facts') return undefined;
  const names = (turn.context ?? []).flatMap(({ text }) => readListing(text)?.name ?? []);
  const [asked, other] = [true, false].map((named) => names.find((name) => right.includes(name) === named));
  return asked && other && right.replace(asked, other);
}
