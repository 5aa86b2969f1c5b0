import type { IncomingHttpHeaders } from 'node:http';
import type { Release } from '../providers/release.ts';
import type { ModelApi } from '../providers/wires/apis.ts';
import { WIRES } from '../providers/wires/index.ts';
import { hashToken } from '../store/access/tokens.ts';
import type { Route } from '../traffic/route.ts';
import { bearerToken } from '../util/bearer-token.ts';
import { GatewayError } from './errors.ts';
import type { RouteCache, RouteSnapshot, TokenGrant } from './route-cache.ts';

// What an app's token may reach. All of it is answered from the route cache, so it needs no database.

export async function authorise(cache: RouteCache, api: ModelApi, headers: IncomingHttpHeaders): Promise<TokenGrant> {
  const hash = hashToken(bearerToken(headers.authorization) || String(headers[WIRES[api].keyHeader]));
  const snapshot = await cache.snapshotWhere(({ grants }) => (grants.get(hash)?.expiresAt ?? 0) > Date.now());
  const grant = snapshot?.grants.get(hash);
  if (!grant)
    throw new GatewayError(401, 'invalid_api_key', 'The API key must be a live Changeover token with the app role.');
  return grant;
}

export async function routeFor(
  cache: RouteCache,
  { hash, routes: allowed }: TokenGrant,
  suite: string,
): Promise<Route> {
  const snapshot = await cache.snapshotWhere(({ routes }) => routes.has(suite));
  if (!snapshot)
    throw new GatewayError(
      404,
      'model_not_found',
      `No suite is called "${suite.slice(0, 100)}". Send the suite's name as the model: ${[...allowed.keys()].join(', ') || 'this token has none yet'}.`,
    );
  const route = snapshot.grants.get(hash)?.routes.get(suite);
  if (!route)
    throw new GatewayError(
      403,
      'suite_not_allowed',
      `This token is not for "${suite}". An admin can create one that is.`,
    );
  return route;
}

interface EmbeddingModel {
  route: Route;
  release: Release;
}

export function findEmbeddingModel(grant: TokenGrant | undefined, model: unknown): EmbeddingModel | undefined {
  for (const route of grant?.routes.values() ?? []) {
    const release = route.embeddingModels?.find((listed) => listed.model === model);
    if (release) return { route, release };
  }
  return undefined;
}

export async function embeddingModelFor(
  cache: RouteCache,
  { hash }: TokenGrant,
  model: string,
): Promise<EmbeddingModel> {
  const find = (snapshot?: RouteSnapshot): EmbeddingModel | undefined =>
    findEmbeddingModel(snapshot?.grants.get(hash), model);
  const found = find(await cache.snapshotWhere((snapshot) => find(snapshot) !== undefined));
  if (!found)
    throw new GatewayError(
      404,
      'model_not_found',
      `This token's suites have no embedding model "${model.slice(0, 100)}". List it with its provider under models in config/models.yaml, and apply the suite. A model that answers or judges for a suite is not served here.`,
    );
  return found;
}
