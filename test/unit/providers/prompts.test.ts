import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  fillTemplate,
  promptFields,
  promptsOf,
  recognisePrompt,
  whyUnrecognisable,
} from '../../../providers/prompts.ts';
import { applyRelease } from '../../../providers/wires/apply.ts';

const main = (template: string) => ({ name: '', template });
const OLD = 'Today is {{date}}.\nContext:\n{{context}}';
const NEW = 'Use only this:\n{{ context }}\nIt is {{date}}. Be brief.';
const [BUILT_OLD, BUILT_NEW] = ['Today is Monday.\nContext:\nOats', 'Use only this:\nOats\nIt is Monday. Be brief.'];

test.for([
  ['values', OLD, BUILT_OLD, { date: 'Monday', context: 'Oats' }],
  ['a file from Windows', OLD, `\uFEFF${BUILT_OLD.replaceAll('\n', '\r\n')}`, { date: 'Monday', context: 'Oats' }],
  [
    'a value that looks like a template',
    OLD,
    'Today is {{context}}.\nContext:\n$&',
    { date: '{{context}}', context: '$&' },
  ],
  ['space around it', NEW, `\n${BUILT_NEW}\n`, { date: 'Monday', context: 'Oats' }],
  ['an empty last value, trimmed away', OLD, 'Today is Monday.\nContext:', { date: 'Monday', context: '' }],
  ['a variable that is used twice', 'Hi {{a}}, bye {{a}}!', 'Hi Jo, bye Jo!', { a: 'Jo' }],
  ['two values for one variable', 'Hi {{a}}, bye {{a}}!', 'Hi Jo, bye Al!', undefined],
  ['a separator that a value holds too', OLD, `${BUILT_OLD}.\nContext:\nRice`, undefined],
  ['other text', OLD, 'Write a title.', undefined],
  ['text after a plain prompt', 'You help.', 'You help. And more.', undefined],
  ['braces that are no variable', 'Reply as {{"a": 1}} for {{b}}', 'Reply as {{"a": 1}} for me', { b: 'me' }],
  ['escaped braces', String.raw`Write \{{name}} in C:\\{{dir}}`, String.raw`Write {{name}} in C:\tmp`, { dir: 'tmp' }],
] as const)('recognising %s', ([, template, text, vars]) => {
  expect(recognisePrompt(text, [main(template)])?.vars).toEqual(vars);
});

test('of two prompts that fit, the one that explains more wins, and a tie between two names is ambiguous', () => {
  const [short, long] = [main('Context: {{c}}'), main('Context: {{c}}\nBe brief.')];
  expect(recognisePrompt('Context: x\nBe brief.', [short, long])).toEqual({ ...long, vars: { c: 'x' } });
  expect(recognisePrompt('Context: x', [short, { ...short, name: 'other' }])).toBeUndefined();
});

test('values that are recognised are those that were filled in, or the message is left alone', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', '-'), maxLength: 4 });
  let recognised = 0;
  fc.assert(
    fc.property(fc.array(fc.tuple(text, text), { minLength: 1, maxLength: 3 }), text, (parts, last) => {
      const template = `<${parts.map(([piece], at) => `${piece}{{v${at}}}`).join('')}${last}`;
      const vars = Object.fromEntries(parts.map(([, value], at) => [`v${at}`, value]));
      const found = recognisePrompt(fillTemplate(template, vars) ?? '', [main(template)]);
      recognised += Number(!!found);
      expect(found?.vars ?? vars).toEqual(vars);
    }),
    { seed: 13, numRuns: 3000 },
  );
  expect(recognised).toBeGreaterThan(1500);
});

test('a prompt that was stored as plain text stays so, and has the same fields when it is written as a template', () => {
  const text = fc.string({ unit: fc.constantFrom('{{a}}', '\\', '{{', '}}', ' '), minLength: 1 });
  fc.assert(
    fc.property(text, (prompt) => {
      expect(promptFields(promptsOf({ prompt }))).toEqual({ prompt });
    }),
    { seed: 13, numRuns: 1000 },
  );
});

test.for([
  ['{{all}}', 'no text of its own'],
  ['Use {{a}}{{b}}', 'nothing between {{a}} and {{b}}'],
])('%s could never be recognised', ([template, reason]) => {
  expect(whyUnrecognisable(template)).toContain(reason);
});

describe.for([
  ['a system message', 'chat', (text) => ({ messages: [{ role: 'system', content: text }] })],
  ['a part of one', 'chat', (text) => ({ messages: [{ role: 'developer', content: [{ type: 'text', text }] }] })],
  ['instructions', 'responses', (text) => ({ instructions: text, input: 'Hi' })],
  ['an input item', 'responses', (text) => ({ input: [{ role: 'system', content: [{ type: 'input_text', text }] }] })],
] as const)('applying a release to %s', ([, api, request]) => {
  const known = [main(OLD), main(NEW)];
  const release = (fields: object) => ({ model: 'm', params: { drop: [], rename: {}, set: {} }, tools: [], ...fields });

  test.for([
    ['rolls a prompt out', promptFields([main(NEW)]), BUILT_OLD, BUILT_NEW],
    ['rolls it back', promptFields([main(OLD)]), BUILT_NEW, BUILT_OLD],
    ['leaves its own prompt to the byte', promptFields([main(NEW)]), ` ${BUILT_NEW}\n`, ` ${BUILT_NEW}\n`],
    ['leaves an unknown message', promptFields([main(NEW)]), 'Write a title.', 'Write a title.'],
    ['leaves one that cannot fill it', promptFields([main('Hi {{user}}')]), BUILT_OLD, BUILT_OLD],
    ['leaves one for a prompt that it lacks', { prompts: { other: 'Other.' } }, BUILT_OLD, BUILT_OLD],
    ['never puts plain braces in place of values', { prompt: OLD }, BUILT_OLD, BUILT_OLD],
  ] as const)('%s', ([, fields, built, sent]) => {
    expect(applyRelease(release(fields), request(built), api, { known })).toEqual({ ...request(sent), model: 'm' });
  });
});

test.for([
  ['a template is not added unfilled', promptFields([main(OLD)]), undefined, []],
  ['it is with its values', promptFields([main(OLD)]), { date: 'Monday', context: 'Oats' }, [BUILT_OLD]],
  ['a plain prompt is added, braces and all', { prompt: OLD }, undefined, [OLD]],
] as const)('to a request with no instructions, %s', ([, fields, vars, added]) => {
  const release = { model: 'm', params: { drop: [], rename: {}, set: {} }, tools: [], ...fields };
  expect(applyRelease(release, { messages: [] }, 'chat', { vars }).messages).toEqual(
    added.map((content) => ({ role: 'system', content })),
  );
});
