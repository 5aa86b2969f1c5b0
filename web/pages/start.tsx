import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Preview, PreviewProbe } from '../../api/rollouts/preview.ts';
import type { RolloutView } from '../../api/rollouts/schemas.ts';
import type { StartRequest, StartResult } from '../../api/rollouts/start.ts';
import type { SuiteView } from '../../api/suites/endpoints.ts';
import type { Forecast } from '../../evals/canary/forecast.ts';
import { forecastRows, NO_SHARE_IS_ENOUGH } from '../../format/forecast.ts';
import { formatChance, formatCount, formatDollars, orDash } from '../../format/numbers.ts';
import { sentenceCase } from '../../format/status.ts';
import { formatDuration, formatLatency } from '../../format/time.ts';
import { DAY_MS } from '../../util/days.ts';
import { pluralize } from '../../util/wording.ts';
import { fetchJson, useAsyncAction, useFetch, withQuery } from '../api.ts';
import { Button, ConfirmDialog, Field, formValues } from '../components/controls.tsx';
import { Badge, Callout, Card, Empty, Loaded, SuitePage, Table } from '../components/layout.tsx';
import { PromptInputs, promptsFromForm } from '../components/prompt-fields.tsx';
import { navigate, rolloutPath } from '../router.ts';
import { usePermissionRefusal } from '../session.ts';

export function StartPage({ suite }: { suite: string }): VNode {
  return (
    <SuitePage suite={suite} page="start">
      <Loaded data={useFetch<SuiteView[]>('/api/suites')}>
        {(suites) => {
          const view = suites.find((one) => one.suite === suite);
          return view ? <Proposal view={view} /> : <Empty>No suite is called {suite}.</Empty>;
        }}
      </Loaded>
    </SuitePage>
  );
}

function Proposal({ view }: { view: SuiteView }): VNode {
  const { suite, baseline, judge, models, percent, calibrated, prompts } = view;
  const [open] = useFetch<RolloutView[]>(withQuery('/api/rollouts', { suite, open: true })).value ?? [];
  const [seen, setSeen] = useState<StartResult & { request: StartRequest }>();
  const [confirming, setConfirming] = useState(false);
  const { busy, error, run } = useAsyncAction();
  const forbidden = usePermissionRefusal('start', 'start a rollout');
  const preview = (form: HTMLFormElement): void => {
    const { model, share, max, ...rest } = formValues(form);
    const request = { suite, model, ...promptsFromForm(rest), max, percent: Number(share) };
    const asked = JSON.stringify(formValues(form));
    run(async () => {
      if (!model && Object.keys(rest).length === 0) throw new Error('Give a model, a new prompt or both.');
      const previewed = await fetchJson<StartResult>('/api/rollouts', { ...request, dryRun: true, preview: true });
      // The form may have changed while the trial request was out.
      if (JSON.stringify(formValues(form)) === asked) setSeen({ ...previewed, request });
    });
  };
  const failed =
    seen?.preview?.trial.outcome === 'failed' ? 'The candidate did not answer its trial request.' : undefined;

  return (
    <div class="columns reverse">
      <Card title="Candidate" hint={`${baseline} is live.`}>
        <form
          class="stack"
          onInput={() => setSeen(undefined)}
          onSubmit={(event) => {
            event.preventDefault();
            preview(event.currentTarget);
          }}
        >
          <Field label="Model" hint="optional with a new prompt">
            <input name="model" list="models" autocomplete="off" placeholder="An exact version" />
          </Field>
          <datalist id="models">
            {models
              .filter((name) => name !== baseline && name !== judge)
              .map((name) => (
                <option key={name} value={name} />
              ))}
          </datalist>
          <Field label="Canary share" hint="in percent">
            <input name="share" type="number" min="0.1" max="50" step="any" required defaultValue={percent} />
          </Field>
          <Field label="Longest canary" hint="optional">
            <input name="max" placeholder="Such as 14d" />
          </Field>
          <PromptInputs prompts={prompts} />
          <Button kind={seen ? undefined : 'primary'} refusal={forbidden}>
            {busy ? 'Sending a trial request…' : 'Preview'}
          </Button>
        </form>
      </Card>

      <div class="stack loose">
        {open && (
          <Callout tone="info">
            <span>
              <a href={rolloutPath(open.id)}>The rollout of {open.candidate}</a> is open. A suite has one at a time.
            </span>
          </Callout>
        )}
        {error && <Callout tone="bad">{error}</Callout>}
        {seen?.preview ? (
          <>
            {seen.warnings.map((warning) => (
              <Callout key={warning} tone="warn">
                {warning}
              </Callout>
            ))}
            <TrialCard trial={seen.preview.trial} />
            <Estimate steps={seen.preview.steps} />
            {!seen.emergency && <ForecastCard forecast={seen.forecast} />}
            <Button
              kind="primary"
              refusal={open ? 'Finish or abort the open rollout first.' : failed}
              onClick={() => setConfirming(true)}
            >
              Start the rollout
            </Button>
          </>
        ) : (
          <Empty>
            Preview a candidate to see its trial request, the cost, the duration and the canary's forecast. Nothing
            starts until you confirm.
          </Empty>
        )}
      </div>

      {confirming && seen && (
        <ConfirmDialog
          title={`Roll out ${seen.request.model ?? 'the change of prompt'}?`}
          verb="Start"
          onClose={() => setConfirming(false)}
          onConfirm={async ({ why }) =>
            navigate(
              rolloutPath(
                (await fetchJson<StartResult>('/api/rollouts', { ...seen.request, acceptUncalibrated: why })).id ?? '',
              ),
            )
          }
        >
          <p>The suite step runs first. All traffic stays on {baseline} until someone approves a step that moves it.</p>
          {!calibrated && (
            <Field label="The judge is uncalibrated. Why will that do?">
              <input name="why" required />
            </Field>
          )}
        </ConfirmDialog>
      )}
    </div>
  );
}

function TrialCard({ trial }: { trial: PreviewProbe }): VNode {
  const tone = ({ answered: 'good', failed: 'bad', not_sent: 'plain' } as const)[trial.outcome];
  return (
    <Card title="Trial request" aside={<Badge word={trial.outcome} tone={tone} />}>
      {trial.outcome === 'answered' ? (
        <p>
          {trial.model ?? 'It'} answered in {orDash(trial.latencyMs, formatLatency)}: <q dir="auto">{trial.reply}</q>
        </p>
      ) : (
        <p>{trial.because}</p>
      )}
    </Card>
  );
}

function Estimate({ steps }: Pick<Preview, 'steps'>): VNode {
  const lasting = (lasts: [number, number]): string => [...new Set(lasts.map(formatDuration))].join(' to ');
  const sum = (of: (step: Preview['steps'][number]) => number): number =>
    steps.reduce((all, step) => all + of(step), 0);
  const total = [
    'In all',
    formatCount(sum(({ calls }) => calls)),
    steps.some(({ usd }) => usd === null) ? '–' : formatDollars(sum(({ usd }) => usd ?? 0)),
    `${lasting([sum(({ lasts }) => lasts?.[0] ?? 0), sum(({ lasts }) => lasts?.[1] ?? 0)])}, and approvals`,
  ];
  return (
    <Card
      title="Cost and duration"
      hint="An estimate. Stored runs are free. A dash means that a price or the traffic is not known."
    >
      <Table
        label="Cost and duration"
        columns={['Step', '>Model calls', '>Cost', '>Lasts']}
        rows={[
          ...steps.map(({ step, calls, usd, lasts }) => [
            sentenceCase(step),
            formatCount(calls),
            orDash(usd, formatDollars),
            lasts ? lasting(lasts) : 'As fast as the provider',
          ]),
          total.map((text) => <strong>{text}</strong>),
        ]}
      />
    </Card>
  );
}

function ForecastCard({ forecast }: { forecast: Forecast | null }): VNode {
  if (!forecast)
    return (
      <Card title="Canary forecast">
        <Empty>
          The suite has had no traffic in a week. Without any, the shadow and the canary will be inconclusive.
        </Empty>
      </Card>
    );
  const { perDay, percent, days, passChance, enough } = forecast;
  const isEnough = enough?.percent === percent && enough.days === days;
  const advice = enough
    ? `For a 95% chance, give it ${enough.percent}%${enough.days > days ? ` for ${pluralize(enough.days, 'day')}` : ''}.`
    : NO_SHARE_IS_ENOUGH;
  return (
    <Card
      title="Canary forecast"
      hint={`At ${formatCount(perDay)} conversations a day, with ${percent}% for ${formatDuration(days * DAY_MS)}.`}
    >
      <Callout tone={isEnough ? 'good' : 'warn'}>
        A healthy candidate has a {formatChance(passChance)} chance of passing. {!isEnough && advice}
      </Callout>
      <Table
        label="Canary forecast"
        columns={['Category', '>Conversations', '>Detects a drop of', '>Passes if healthy']}
        rows={forecastRows(forecast, '–')}
      />
    </Card>
  );
}
