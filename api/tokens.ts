import { z } from 'zod';
import { Role, words } from '../evals/rollout.ts';
import { createToken } from '../store/tokens.ts';
import { endpoint } from './endpoint.ts';

export const tokenEndpoints = [
  endpoint(
    {
      method: 'post',
      path: '/api/tokens',
      summary: 'Create a token. It is shown once',
      action: 'administer',
      input: z.strictObject({ name: words(100), role: Role }),
    },
    async ({ db, caller }, holder) => ({
      status: 201,
      body: { ...holder, token: await createToken(db, holder, caller.name) },
    }),
  ),
];
