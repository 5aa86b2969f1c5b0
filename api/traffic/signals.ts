import { z } from 'zod';
import { Id } from '../../evals/case.ts';
import { Name } from '../../evals/config.ts';
import { storedId } from '../../models/capture.ts';
import { saveSignals } from '../../store/signals.ts';
import { endpoint } from '../endpoint.ts';
import { intakeFor } from './ingest.ts';

const Signal = z.strictObject({
  conversation: Id,
  name: z.string().regex(/^[a-z][a-z\d_]{0,39}$/, 'use a lower-case name such as thumbs_down'),
});

export const signalsEndpoint = endpoint(
  {
    method: 'post',
    path: '/api/signals',
    summary: 'Record what users did, such as thumbs_down or hand_off, before or after the conversation itself arrives',
    action: 'send',
    input: z.strictObject({ suite: Name.optional(), signals: z.array(Signal).min(1).max(5000) }),
  },
  async ({ db }, { suite, signals }) => {
    const { route, redactor } = await intakeFor(db, suite);
    await saveSignals(
      db,
      route.suite,
      signals.map(({ conversation, name }) => ({ conversationId: storedId(conversation, redactor), name })),
    );
    return { body: { signals: signals.length } };
  },
);
