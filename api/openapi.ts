import { z } from 'zod';
import { createDocument, type ZodOpenApiPathsObject } from 'zod-openapi';
import { CSRF_HEADER } from './access/browser.ts';
import { SignInRequest } from './access/session.ts';
import type { Endpoint } from './http/endpoint.ts';

const Failure = z.object({ error: z.string() });

const responses = {
  '2XX': { description: 'Done' },
  '4XX': { description: 'Bad input, or refused', content: { 'application/json': { schema: Failure } } },
};
const redirect = { 303: { description: 'Goes on, or back to /#error=MESSAGE' } };
const fromPage = { header: z.object({ [CSRF_HEADER]: z.literal('1') }) };

const otlp = (what: string): ZodOpenApiPathsObject[string] => ({
  post: {
    summary: `Take in ${what} by OTLP/HTTP. It needs the app or admin role`,
    requestParams: { header: z.object({ 'x-changeover-suite': z.string().optional() }) },
    requestBody: { content: { 'application/x-protobuf': {}, 'application/json': {} } },
    responses: {
      200: { description: 'Stored, except for what `partialSuccess` names' },
      default: { description: 'A google.rpc.Status. Send it again after a 429 or a 503' },
    },
  },
});

/** The routes that check their callers themselves. */
const OTHERS: ZodOpenApiPathsObject = {
  '/api/session': {
    get: { summary: 'Who the cookie belongs to, and whether OIDC is on', security: [], responses },
    post: {
      summary: "Sign in with a token or a link's secret, and set the cookie",
      security: [],
      requestParams: fromPage,
      requestBody: { content: { 'application/json': { schema: SignInRequest } } },
      responses,
    },
  },
  '/api/session/end': { post: { summary: 'Sign out', security: [], requestParams: fromPage, responses } },
  '/api/session/link': { post: { summary: "Create a path that signs the token's holder in, once", responses } },
  '/api/session/oidc': {
    get: {
      summary: 'Send the browser to the identity provider. `next` is the path to come back to',
      security: [],
      requestParams: { query: z.object({ next: z.string().optional() }) },
      responses: redirect,
    },
  },
  '/api/session/oidc/callback': {
    get: { summary: 'Where the identity provider sends the browser back', security: [], responses: redirect },
  },
  '/v1/traces': otlp('spans'),
  '/v1/logs': otlp('log records'),
};

export function openApiDocument(endpoints: Endpoint[]): object {
  const paths: ZodOpenApiPathsObject = { ...OTHERS };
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
        responses,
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
