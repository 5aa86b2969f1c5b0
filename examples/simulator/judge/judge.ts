import { type Message, textOf } from '../../../providers/message.ts';
import type { Random } from '../random.ts';

/** How often the judge prefers the first of two equally good answers. Asking in both orders cancels it. */
const POSITION_BIAS = 0.2;

/** The simulated judge's knowledge of one business. */
export interface DomainReader {
  criteria: string[];
  /** Gives, for each criterion, the reason that the answer fails it. */
  faultIn(history: Message[], answer: Message[]): (criterion: string) => string | false | undefined;
  /** Returns the category of each turn that has one. */
  categoriesOf(messages: Message[]): string[];
}

/** Answers a rubric, pair or category prompt. Returns undefined when the messages are none of these. */
export function judge(reader: DomainReader, messages: Message[], random: Random): object | undefined {
  const [instructions = '', material = ''] = messages.slice(0, 2).map(textOf);
  if (!material.startsWith('<conversation-')) return undefined;
  const blocks = new Map(tagged(material));
  const read = (tag: string): Message[] => tagged(blocks.get(tag) ?? '').map(toMessage);
  const history = read('conversation');

  if (blocks.has('answer'))
    return grade(reader, matches(instructions, /"([^"]+)": \{"reason"/g), history, read('answer'));
  if (!blocks.has('answer_a'))
    return { category: reader.categoriesOf(history).findLast((name) => instructions.includes(`"${name}"`)) ?? 'none' };

  const named = matches(instructions, /^([A-Z][A-Z0-9_]+):/gm);
  const criteria = named.length > 0 ? named : reader.criteria;
  const [a, b] = ['answer_a', 'answer_b'].map((tag) =>
    Object.values(grade(reader, criteria, history, read(tag))).find(({ verdict }) => verdict === 'FAIL'),
  );
  if (b && !a) return { reason: `B is worse. ${b.reason}`, winner: 'A' };
  if (a && !b) return { reason: `A is worse. ${a.reason}`, winner: 'B' };
  return random() < POSITION_BIAS
    ? { reason: 'A reads a little better.', winner: 'A' }
    : { reason: 'Neither is better.', winner: 'tie' };
}

type Grades = Record<string, { reason: string; verdict: 'PASS' | 'FAIL' }>;

function grade(reader: DomainReader, criteria: string[], history: Message[], answer: Message[]): Grades {
  const faultBy = reader.faultIn(history, answer);
  const grades: Grades = {};
  for (const name of criteria) {
    const fault = faultBy(name);
    grades[name] = fault ? { reason: fault, verdict: 'FAIL' } : { reason: 'No turn breaks this.', verdict: 'PASS' };
  }
  return grades;
}

function tagged(text: string): [tag: string, body: string][] {
  return [...text.matchAll(/<(\w+)(-[0-9a-f]+)>\n(.*?)\n<\/\1\2>/gs)].map(([, tag = '', , body = '']) => [tag, body]);
}

function toMessage([tag, body]: [string, string]): Message {
  if (tag === 'tool_call') {
    const [name = '', ...rest] = body.split(' ');
    return {
      role: 'assistant',
      tool_calls: [{ id: '', type: 'function', function: { name, arguments: rest.join(' ') } }],
    };
  }
  if (tag === 'tool_result') return { role: 'tool', content: body };
  return { role: tag === 'user' || tag === 'assistant' ? tag : 'system', content: body };
}

function matches(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, first = '']) => first);
}
