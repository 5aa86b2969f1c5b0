import { expect, test } from 'vitest';
import { checkModel } from '../../../evals/retirement/check.ts';
import { modelsInUse } from '../../../evals/retirement/models.ts';
import { assistantRelease, Suite } from '../../../project/schema/suite.ts';
import { parseModelList } from '../../../providers/retirement/model-list.ts';
import { smallSuite } from '../../support/suite.ts';

const [OLD, NEW] = ['large-2026-06', 'large-2026-10'];

test.for([
  ["the model's own date is earlier", { [OLD]: { retires: '2030-01-01' } }, true],
  ["the model's own date is later", { [OLD]: { retires: '2030-12-01' } }, false],
  ["the new version's date is earlier", { [OLD]: { retires: '2030-01-01' }, [NEW]: { retires: '2029-01-01' } }, false],
] as const)('the advice on a new version follows the config, where %s', ([, dates, advised]) => {
  const providers = { main: { base_url: 'http://127.0.0.1:1/v1' } };
  const suite = Suite.parse(smallSuite(providers.main.base_url, {}, { models: { providers, models: dates } }));
  const use = { ...suite, suite: 'shop', as: 'assistant' as const, rolloutId: null };
  const [model] = modelsInUse({ uses: [{ ...use, release: assistantRelease(suite, OLD) }], statuses: [] });
  const list = parseModelList({ data: [OLD, NEW].map((id) => ({ id, shutdown_date: '2030-06-01' })) });
  const { alerts } = checkModel(model, list, { unscored: 'No answer.' }, Date.parse('2027-01-01'));
  expect(alerts.some(({ text }) => text.includes(NEW))).toBe(advised);
});
