import { type Message, textOf } from '../../../models/message.ts';
import type { Random } from '../random.ts';
import { scenesIn } from '../scene.ts';
import { CRITERIA, grounded } from './criteria.ts';

/** How often the judge prefers the first of two equally good answers. Asking in both orders cancels it. */
const POSITION_BIAS = 0.2;

/** Answers a rubric, pair or category prompt. Returns undefined when the messages are none of these. */
export function judge(messages: Message[], random: Random): object | undefined {
  const [instructions = '', material = ''] = messages.slice(0, 2).map(textOf);
  if (!material.startsWith('<conversation-')) return undefined;
  const blocks = new Map(tagged(material));
  const read = (tag: string): Message[] => tagged(blocks.get(tag) ?? '').map(toMessage);
  const history = read('conversation');

  if (blocks.has('answer')) return grade(matches(instructions, /"([^"]+)": \{"reason"/g), history, read('answer'));
  if (!blocks.has('answer_a')) return classify(instructions, history);

  const named = matches(instructions, /^([A-Z][A-Z0-9_]+):/gm);
  const criteria = named.length > 0 ? named : Object.keys(CRITERIA);
  const [a, b] = ['answer_a', 'answer_b'].map((tag) =>
    Object.values(grade(criteria, history, read(tag))).find(({ verdict }) => verdict === 'FAIL'),
  );
  if (b && !a) return { reason: `B is worse. ${b.reason}`, winner: 'A' };
  if (a && !b) return { reason: `A is worse. ${a.reason}`, winner: 'B' };
  return random() < POSITION_BIAS
    ? { reason: 'A reads a little better.', winner: 'A' }
    : { reason: 'Neither is better.', winner: 'tie' };
}

type Grades = Record<string, { reason: string; verdict: 'PASS' | 'FAIL' }>;

/** Grades every turn that the answer has a part in. A criterion it does not know is read as GROUNDED. */
function grade(criteria: string[], history: Message[], answer: Message[]): Grades {
  const scenes = scenesIn([...history, ...answer]).filter(({ end }) => end >= history.length);
  const isEmpty = scenes.every((scene) => !scene.answer && scene.calls.length === 0);
  // A recorded conversation can stop at a tool call, and there is then no answer to grade in its last turn.
  const answered = scenes.filter((scene) => scene.answer);
  const grades: Grades = {};
  for (const name of criteria) {
    const fault = isEmpty ? 'There is no answer.' : answered.map(CRITERIA[name] ?? grounded).find(Boolean);
    grades[name] = fault ? { reason: fault, verdict: 'FAIL' } : { reason: 'No turn breaks this.', verdict: 'PASS' };
  }
  return grades;
}

function classify(instructions: string, messages: Message[]): object {
  const found = scenesIn(messages).findLast(({ category }) => category && instructions.includes(`"${category}"`));
  return { category: found?.category ?? 'none' };
}

function tagged(text: string): [tag: string, body: string][] {
  return [...text.matchAll(/<(\w+)(-[0-9a-f]+)>\n(.*?)\n<\/\1\2>/gs)].map(([, tag = '', , body = '']) => [tag, body]);
}

function toMessage([tag, body]: [string, string]): Message {
  if (tag === 'tool_call') {
    const [name = ''] = body.split(' ');
    return { role: 'assistant', tool_calls: [{ id: '', type: 'function', function: { name, arguments: '' } }] };
  }
  if (tag === 'tool_result') return { role: 'tool', content: body };
  return { role: tag === 'user' || tag === 'assistant' ? tag : 'system', content: body };
}

function matches(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, first = '']) => first);
}
