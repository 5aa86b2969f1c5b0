import { Ajv2020 } from 'ajv/dist/2020.js';
import { endpoints } from '../../api/endpoints.ts';
import { openApiDocument } from '../../api/openapi.ts';

type Content = Record<string, { schema?: object }>;

export interface ApiDescription {
  paths: Record<string, Record<string, { responses: Record<string, { content?: Content }> }>>;
  components: { schemas: Record<string, object> };
}

export const apiDescription: ApiDescription = JSON.parse(JSON.stringify(openApiDocument(endpoints)));

const ajv = new Ajv2020({ strict: false, validateFormats: false, inlineRefs: false, code: { optimize: false } });
ajv.addSchema(apiDescription, 'api');

/** How a reply differs from its schema. A key that the schema lacks counts. `path` is the route's Express pattern. */
export function replyProblems(method: string, path: string, status: number, body: unknown): string[] {
  const [template, verb] = [path.replace(':id', '{id}'), method.toLowerCase()];
  const responses = apiDescription.paths[template]?.[verb]?.responses;
  if (!responses) return [];
  const operation = `${method} ${path} ${status}`;
  const key = [String(status), `${String(status)[0]}XX`, 'default'].find((name) => name in responses);
  if (!key) return [`${operation}: this status is not described`];
  const pointer = ['paths', template, verb, 'responses', key, 'content', 'application/json', 'schema']
    .map((part) => encodeURIComponent(part.replaceAll('/', '~1')))
    .join('/');
  const validate = ajv.getSchema(`api#/${pointer}`);
  if (!validate) return [`${operation}: it has no JSON schema`];
  if (validate(JSON.parse(JSON.stringify(body)))) return [];
  return (validate.errors ?? []).map(
    ({ instancePath, message, params }) => `${operation}: ${instancePath} ${message} ${JSON.stringify(params)}`,
  );
}
