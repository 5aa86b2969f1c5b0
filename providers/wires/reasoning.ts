// Separates a model's reasoning from its answer, where a provider sends both as the message's content.

/** Servers with no reasoning parser pass on the model's own tags, and each family of models has its own. */
const TAG = /<\/?(?:think|thinking|thought|reasoning|seed:think)>|\[\/?THINK\]|◁\/?think▷/g;
const TAG_OR_FENCE = new RegExp(`${TAG.source}|\`\`\``, 'g');
const REASONING_PARTS = ['thinking', 'redacted_thinking', 'reasoning'];

interface ContentPart {
  type: string;
  text?: string;
  [field: string]: unknown;
}
type Content = string | ContentPart[] | null | undefined;

export interface SplitContent<Answer = Content> {
  answer: Answer;
  reasoning: string;
}

export function isReasoningPart({ type }: ContentPart): boolean {
  return REASONING_PARTS.includes(type);
}

export function hasReasoningTag(text: string): boolean {
  return text.search(TAG) >= 0;
}

/** Puts a space into each tag, so that a model which quotes the text is not taken to be reasoning. */
export function breakReasoningTags(text: string): string {
  return text.replace(TAG, (tag) => `${tag[0]} ${tag.slice(1)}`);
}

/** Splits an assistant's content. Adjacent text parts are joined, since a provider may cut a sentence anywhere. */
export function splitReasoning(content: Content): SplitContent {
  if (!Array.isArray(content)) return content ? splitText(content) : { answer: content, reasoning: '' };
  let reasoning = content.filter(isReasoningPart).map(reasoningOf).join('');
  const parts = joinTextParts(content.filter((part) => !isReasoningPart(part))).map((part) => {
    if (part.type !== 'text') return part;
    const split = splitText(part.text ?? '');
    reasoning += split.reasoning;
    return { type: 'text', text: split.answer };
  });
  return { answer: parts.every(({ type }) => type === 'text') ? (parts[0]?.text ?? null) : parts, reasoning };
}

export function joinTextParts(parts: ContentPart[]): ContentPart[] {
  const joined: ContentPart[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (part.type === 'text' && last?.type === 'text')
      joined[joined.length - 1] = { type: 'text', text: (last.text ?? '') + (part.text ?? '') };
    else joined.push(part);
  }
  return joined;
}

/** Mistral's `thinking` is a list of parts, and Anthropic's is a string. */
function reasoningOf({ thinking, text }: ContentPart): string {
  const pieces = [thinking ?? text].flat() as (string | { text?: unknown } | null | undefined)[];
  return pieces
    .map((piece) => (typeof piece === 'string' ? piece : piece?.text))
    .filter((piece) => typeof piece === 'string')
    .join('');
}

/**
 * A block of reasoning opens the text, or a line of it if the tag is `<think>`, and may never close. A closing tag with
 * no opening one ends reasoning too, since some chat templates put the opening tag in the prompt. Other tags are only
 * mentioned by the answer, and stay in it.
 */
function splitText(text: string): SplitContent<string> {
  if (!hasReasoningTag(text)) return { answer: text, reasoning: '' };
  const mentioned = new Set<string>();
  let [answer, reasoning, fenced] = ['', '', false];
  let openTag: string | undefined;
  /** Where the text begins that is in neither `answer` nor `reasoning` yet. */
  let from = 0;
  let firstWord = skipSpace(text, 0);

  for (const { 0: token, index } of text.matchAll(TAG_OR_FENCE)) {
    const [tag, end] = [token.replace('/', ''), index + token.length];
    const closes = tag !== token;
    if (openTag) {
      if (!closes || tag !== openTag) continue;
    } else if (token === '```') {
      fenced = !fenced;
      continue;
    } else if (!closes) {
      if (index === firstWord || (token === '<think>' && text[index - 1] === '\n' && !fenced)) {
        if (index > firstWord) answer += text.slice(from, index);
        [openTag, from] = [tag, end];
      } else mentioned.add(tag);
      continue;
    } else if (mentioned.delete(tag) || (text[index - 1] === '`' && text[end] === '`')) continue;
    else if (endsInsideJsonString(text.slice(from, index))) break;
    else [answer, reasoning] = ['', reasoning + answer];

    reasoning += text.slice(from, index);
    from = firstWord = skipSpace(text, end);
    [openTag, fenced] = [undefined, false];
  }
  const rest = text.slice(from);
  return openTag ? { answer, reasoning: reasoning + rest } : { answer: answer + rest, reasoning };
}

function skipSpace(text: string, from: number): number {
  const space = /\s*/y;
  space.lastIndex = from;
  return from + (space.exec(text)?.[0].length ?? 0);
}

function endsInsideJsonString(text: string): boolean {
  if (!/^(?:```\w*\s+)?[{[]/.test(text.trimStart())) return false;
  return (text.replace(/\\./g, '').match(/"/g)?.length ?? 0) % 2 === 1;
}
