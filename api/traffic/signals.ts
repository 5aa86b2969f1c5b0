import { z } from 'zod';
import { Id } from '../../project/schema/case.ts';
import { Name } from '../../project/schema/config.ts';
import { saveSignals } from '../../store/traffic/signals.ts';
import { storedId } from '../../traffic/labels.ts';
import { SignalName } from '../../traffic/signals.ts';
import { endpoint } from '../http/endpoint.ts';
import { requireIntake } from './ingest.ts';

const Signal = z
  .strictObject({
    conversation: Id.optional(),
    trace: z
      .string()
      .toLowerCase()
      .regex(/^[\da-f]{32}$/, 'must be a trace id of 32 hex digits')
      .optional(),
    name: SignalName,
  })
  .refine(
    ({ conversation, trace }) => conversation !== undefined || trace !== undefined,
    'give its conversation or its trace',
  );

export const signalsEndpoint = endpoint(
  {
    method: 'post',
    path: '/api/signals',
    summary: 'Record what users did, such as thumbs_down or hand_off, before or after the conversation itself arrives',
    action: 'send',
    input: z.strictObject({ suite: Name.optional(), signals: z.array(Signal).min(1).max(5000) }),
    reply: z.object({ signals: z.number() }),
  },
  async ({ db, caller }, { suite, signals }) => {
    const { route, redactor } = await requireIntake(db, suite, caller.suites);
    await saveSignals(
      db,
      signals.map(({ conversation, trace = '', name }) => ({
        suite: route.suite,
        name,
        ...(conversation === undefined ? { traceId: trace } : { conversationId: storedId(conversation, redactor) }),
      })),
    );
    return { body: { signals: signals.length } };
  },
);
