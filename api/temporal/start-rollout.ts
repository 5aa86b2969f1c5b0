import { type Client, type Connection, isGrpcServiceError, type WorkflowStartOptions } from '@temporalio/client';
import type { Database } from '../../store/database.ts';
import type { Rollout } from '../../store/rollouts/rollouts.ts';
import { releaseById } from '../../store/suites/releases.ts';
import { log } from '../../telemetry/log.ts';
import { CONTROL_QUEUE, ROLLOUT_WORKFLOW } from '../../temporal-config/names.ts';
import { SEARCH_ATTRIBUTES } from '../../temporal-config/search-attributes.ts';

const INVALID_ARGUMENT = 3;
/** In Temporal's `IndexedValueType`. */
const KEYWORD = 2;

/** Starts a rollout's workflow with what Temporal's UI shows of it: a summary, and search attributes where they exist. */
export async function startRolloutWorkflow(db: Database, client: Client, rollout: Rollout): Promise<void> {
  const { id, suite, plan, baselineId, candidateId } = rollout;
  const [baseline, candidate] = [await releaseById(db, baselineId, suite), await releaseById(db, candidateId, suite)];
  const options: WorkflowStartOptions = {
    workflowId: id,
    taskQueue: CONTROL_QUEUE,
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    args: [plan],
    staticSummary: rolloutSummary(suite, baseline.model, candidate.model),
  };
  const typedSearchAttributes = [
    { key: SEARCH_ATTRIBUTES.suite, value: suite },
    { key: SEARCH_ATTRIBUTES.step, value: 'suite' },
    { key: SEARCH_ATTRIBUTES.state, value: 'running' },
  ];
  try {
    await client.workflow.start(ROLLOUT_WORKFLOW, { ...options, typedSearchAttributes });
  } catch (error) {
    const { cause } = error as Error;
    if (!isGrpcServiceError(cause) || Number(cause.code) !== INVALID_ARGUMENT) throw error;
    // The namespace lacks the attributes. A workflow that starts without them never sets them.
    await client.workflow.start(ROLLOUT_WORKFLOW, options);
  }
}

/** Temporal reads a summary as Markdown. In a code span, a name is shown as it is. */
function rolloutSummary(suite: string, baseline: string, candidate: string): string {
  const code = (name: string): string => `\`${name.replace(/[`\s]/g, ' ').slice(0, 100)}\``;
  const change =
    baseline === candidate ? `a new release of ${code(baseline)}` : `${code(baseline)} to ${code(candidate)}`;
  return `${code(suite)}: ${change}`;
}

/** Gives a function that registers the search attributes that are missing. If Temporal refuses, it says so once. */
export function searchAttributeRegistration({ operatorService }: Connection, namespace: string): () => Promise<void> {
  let warned = false;
  return async () => {
    const names = Object.values(SEARCH_ATTRIBUTES).map(({ name }) => name);
    try {
      const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
      const missing = names.filter((name) => !(name in customAttributes));
      const searchAttributes = Object.fromEntries(missing.map((name) => [name, KEYWORD]));
      if (missing.length > 0) await operatorService.addSearchAttributes({ namespace, searchAttributes });
    } catch (error) {
      if (!warned)
        log.warn(
          { error: (error as Error).message },
          `Could not register the search attributes ${names.join(', ')}. Rollouts run without them. To list rollouts by them, add each to the namespace as a Keyword.`,
        );
      warned = true;
    }
  };
}
