import { Agent, type Dispatcher, EnvHttpProxyAgent, Pool } from 'undici';
import { InputError } from '../../util/errors.ts';

/** This is as long as OpenAI's and Anthropic's own clients wait. By itself, undici gives up in half the time. */
export const PROVIDER_TIMEOUT_MS = 600_000;

const LOOPBACK = /^https?:\/\/(([^/:]+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:\d+)?\/?$/i;

/** Connects to providers, through the proxy that the environment names, if any. Loopback is never proxied. */
export function createDispatcher(options: Agent.Options = {}): Dispatcher {
  const settings = { headersTimeout: PROVIDER_TIMEOUT_MS, bodyTimeout: PROVIDER_TIMEOUT_MS, ...options };
  const direct = new Agent(settings);
  const [httpProxy, httpsProxy] = [proxyUrl('HTTP_PROXY'), proxyUrl('HTTPS_PROXY')];
  if (!httpProxy && !httpsProxy) return direct;
  // Many proxies open tunnels only for HTTPS, so plain HTTP is sent to them as it is. Only a factory's settings reach
  // those connections.
  const factory = (origin: string | URL, own: object): Dispatcher => new Pool(origin, { ...settings, ...own });
  return new EnvHttpProxyAgent({ ...settings, factory, httpProxy, httpsProxy, proxyTunnel: false }).compose(
    (dispatch) => (request, handler) =>
      LOOPBACK.test(String(request.origin)) ? direct.dispatch(request, handler) : dispatch(request, handler),
  );
}

/** Returns an empty string if the variable is not set. As in curl, the scheme may be left out. */
function proxyUrl(variable: string): string {
  const value = process.env[variable.toLowerCase()]?.trim() || process.env[variable]?.trim();
  if (!value) return '';
  const url = value.includes('://') ? value : `http://${value}`;
  // The value may hold a password, so the error does not quote it.
  if (!URL.canParse(url)) throw new InputError(`${variable} is not a URL. Set it to one like http://proxy:3128.`);
  return url;
}
