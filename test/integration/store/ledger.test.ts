import { expect, onTestFinished, test } from 'vitest';
import { LEDGER_FORMAT } from '../../../evals/suite/ledger.ts';
import { openDatabase } from '../../../store/database.ts';
import { storedLedger } from '../../../store/ledger.ts';
import { migrate } from '../../../store/migrate.ts';
import { newDatabase } from '../../support/servers.ts';

test('a result that is stored twice, as by a retry or a rival attempt, is one row and the first stands', async () => {
  const db = openDatabase(await newDatabase());
  onTestFinished(() => db.destroy());
  expect((await Promise.all([migrate(db), migrate(db)])).flat()).toEqual(['001-initial', '002-calls']);

  const [first, retry] = [storedLedger(db), storedLedger(db)];
  const failed = { pass: false, reasons: ['A NUL \0 and half a pair \ud83d'] };
  await first.put('release', 'case.1', failed);
  const stood = await Promise.all([
    retry.put('release', 'case.1', { pass: true }),
    retry.put('release', 'case.2', { pass: true }),
  ]);
  expect(stood).toEqual([failed, { pass: true }]);
  expect(await db.selectFrom('ledger').select('key').orderBy('key').execute()).toEqual(
    [1, 2].map((run) => ({ key: `v${LEDGER_FORMAT}:release:case.${run}` })),
  );
  expect(await first.get('another', 'case.1')).toBeUndefined();
});
