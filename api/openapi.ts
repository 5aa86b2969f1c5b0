import { z } from 'zod';
import { createDocument, type ZodOpenApiPathsObject } from 'zod-openapi';
import type { Endpoint } from './endpoint.ts';

const Failure = z.object({ error: z.string() });

export function openApiDocument(endpoints: Endpoint[]): object {
  const paths: ZodOpenApiPathsObject = {};
  for (const { method, path, summary, input } of endpoints) {
    const key = path.replace(':id', '{id}');
    paths[key] = {
      ...paths[key],
      [method]: {
        summary,
        requestParams: {
          ...(key !== path && { path: z.object({ id: z.string() }) }),
          ...(method === 'get' && { query: input }),
        },
        ...(method === 'post' && { requestBody: { content: { 'application/json': { schema: input } } } }),
        responses: {
          '2XX': { description: 'Done' },
          '4XX': { description: 'Bad input, or refused', content: { 'application/json': { schema: Failure } } },
        },
      },
    };
  }
  return createDocument({
    openapi: '3.1.0',
    info: { title: 'Changeover', version: '1' },
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    security: [{ token: [] }],
    paths,
  });
}
