import { expect, test } from 'vitest';
import { matchTriggers } from '../../../project/git/triggers.ts';
import { SuiteConfig } from '../../../project/schema/config.ts';
import { CONFIG, projectWith } from './project.ts';

const configWith = (settings: object) =>
  SuiteConfig.parse({ suite: 'shop', assistant_model: 'large-2026-06', categories: ['delivery'], ...settings });

const WATCHING = { prompt: 'text/system.md', triggers: ['retrieval/**'] };
const TARGET = { target: { url: 'http://127.0.0.1:1' } };

test.for<[path: string, kind: 'ignored' | 'suite' | 'app', base: object, today: object]>([
  ['README.md', 'ignored', WATCHING, WATCHING],
  ['retrieval/search.js', 'app', WATCHING, WATCHING],
  ['retrieval/.settings', 'app', WATCHING, WATCHING],
  ['retrieval/search.js', 'app', WATCHING, { triggers: [] }],
  ['retrieval/search.js', 'app', WATCHING, { triggers: ['retrieval/**', '!retrieval/**'] }],
  ['retrieval/search.js', 'app', {}, { triggers: ['./retrieval/'] }],
  ['retrieval/README.md', 'ignored', {}, { triggers: ['retrieval', '!**/*.md'] }],
  ['text/system.md', 'suite', WATCHING, { triggers: [] }],
  ['evals/rubrics/delivery.md', 'suite', {}, {}],
  ['config/models.yaml', 'suite', TARGET, TARGET],
  ['server.js', 'ignored', {}, {}],
  ['server.js', 'app', TARGET, TARGET],
  ['text/other-suite.md', 'ignored', TARGET, TARGET],
])('a change to %s is %s, with %j before and %j after', ([path, kind, base, today]) => {
  const root = projectWith({ 'evals/other.yaml': `${CONFIG.replace('shop', 'other')}prompt: text/other-suite.md` });
  expect(matchTriggers([path], root, [base, today].map(configWith))).toEqual({
    triggered: kind !== 'ignored',
    appFiles: kind === 'app' ? [path] : [],
  });
});
