import { expect, test } from 'vitest';
import { dueRoutines, type RoutineState } from '../../../../evals/online/schedule.ts';
import { between, pick, seeded } from '../../../../examples/simulator/random.ts';
import { SuiteConfig } from '../../../../project/schema/config.ts';
import { dayOf, dayRange, endOfDay, mondayOf, startOfDay } from '../../../../util/days.ts';

test.for([
  ['UTC', '2026-03-29', '2026-03-29T00:00Z', 24],
  ['Europe/London', '2026-03-29', '2026-03-29T00:00Z', 23],
  ['Europe/London', '2026-10-25', '2026-10-24T23:00Z', 25],
  ['Asia/Kolkata', '2026-01-01', '2025-12-31T18:30Z', 24],
  ['Pacific/Kiritimati', '2026-01-01', '2025-12-31T10:00Z', 24],
  // Its clocks went from 23:59 to 01:00.
  ['America/Sao_Paulo', '2018-11-04', '2018-11-04T03:00Z', 23],
  // It skipped the day.
  ['Pacific/Apia', '2011-12-30', '2011-12-30T10:00Z', 0],
] as const)('in %s, %s begins at %s and lasts %i hours', ([zone, day, start, hours]) => {
  expect([startOfDay(day, zone), endOfDay(day, zone)]).toEqual([
    Date.parse(start),
    Date.parse(start) + hours * 3_600_000,
  ]);
});

test('every instant lies within its own day', () => {
  const random = seeded('instants');
  for (let n = 0; n < 200; n++) {
    const zone = pick(random, Intl.supportedValuesOf('timeZone'));
    const time = Date.parse('2026-01-01') + between(random, 0, 365 * 86_400) * 1000;
    const day = dayOf(time, zone);
    expect([startOfDay(day, zone) <= time, time < endOfDay(day, zone)], `${time} in ${zone}`).toEqual([true, true]);
  }
});

test('a week begins on Monday, and a span holds both its ends', () => {
  expect(['2026-03-01', '2026-03-02', '2026-03-08'].map(mondayOf)).toEqual(['2026-02-23', '2026-03-02', '2026-03-02']);
  expect(dayRange('2028-02-28', '2028-03-01')).toEqual(['2028-02-28', '2028-02-29', '2028-03-01']);
  expect(dayRange('2026-01-02', '2026-01-01')).toEqual([]);
});

/** 2 March 2026 is a Monday. Days are shown without their year. */
function due(now: string, state: Partial<RoutineState> = {}, config = {}) {
  const routines = dueRoutines(
    {
      config: SuiteConfig.parse({ suite: 'shop', assistant_model: 'old-1', categories: ['any'], ...config }),
      versionId: 'v1',
      createdAt: new Date('2026-01-01'),
      completeDays: dayRange('2026-02-01', '2026-03-02'),
      baselineOn: 'v1',
      ...state,
      started: { daily: '2026-03-02', weekly: '2026-03-02', ...state.started },
    },
    Date.parse(`2026-${now}Z`),
  );
  return routines.map(({ routine, days }) => `${routine} ${days.map((day) => day.slice(5)).join(' ')}`);
}

test.for<[string, Parameters<typeof due>, string[]]>([
  ['nothing in the hour after midnight', ['03-04T00:59'], []],
  ['then yesterday and the two days before', ['03-04T01:00'], ['daily 03-01 03-02 03-03']],
  ['only once', ['03-04T09:00', { started: { daily: '2026-03-03' } }], []],
  ['by the suite’s clock', ['03-03T19:30', {}, { online: { timezone: 'Asia/Kolkata' } }], ['daily 03-01 03-02 03-03']],
  ['not until a long settle is over', ['03-04T02:00', {}, { traffic: { settle: '3h' } }], []],
  [
    'missed days, for a week',
    ['03-04T01:00', { completeDays: ['2026-02-26', '2026-02-28'] }],
    ['daily 02-25 02-27 03-01 03-02 03-03'],
  ],
  ['no day that retention has cut', ['03-04T01:00', {}, { traffic: { retention: '2d' } }], ['daily 03-03']],
  [
    'nothing from before the suite',
    ['03-04T09:00', { createdAt: new Date('2026-03-04'), started: { weekly: '' } }],
    [],
  ],
  ['the baseline, when the suite changes', ['03-03T09:00', { versionId: 'v2' }], ['baseline 03-03']],
  ['no week until Sunday is judged', ['03-09T06:00', { started: { daily: '2026-03-08' } }], []],
  ['a week that was missed on Monday', ['03-11T09:00', { started: { daily: '2026-03-10' } }], ['weekly 03-11']],
  [
    'arrivals, for yesterday too until its own run',
    ['03-04T00:30', {}, { online: { alert_criteria: ['RIGHT_STORE'] } }],
    ['arrivals 03-03 03-04'],
  ],
])('what is due: %s', ([, given, wanted]) => {
  expect(due(...given)).toEqual(wanted);
});
