// Admission webhooks and aggregated APIs: what the API server calls out to. None is ever called from here.
import { X509Certificate } from 'node:crypto';
import { sortBy, unique } from '../base/collections.ts';
import { listAt, stringAt, valueAt } from '../base/json.ts';
import { EndpointSlice, MutatingWebhookConfiguration, Service, ValidatingWebhookConfiguration } from '../kube/kinds.ts';
import { conditionOf, idOf, type KubeObject, type Ref } from '../kube/objects.ts';
import { list, type Reader } from '../kube/reader.ts';
import { citing } from './status.ts';

export const WEBHOOK_KINDS = [MutatingWebhookConfiguration, ValidatingWebhookConfiguration] as const;
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

export interface Validity {
  /** In milliseconds. */
  from: number;
  to: number;
}

export interface Webhook {
  /** The id of its configuration. */
  configuration: string;
  name: string;
  /** Undefined for one that is reached by URL. */
  service: Required<Ref> | undefined;
  /** Whether a call that fails also fails the write. */
  blocks: boolean;
  caBundle: string | undefined;
}

function serviceAt(root: unknown, ...path: string[]): Required<Ref> | undefined {
  const [namespace, name] = [stringAt(root, ...path, 'namespace'), stringAt(root, ...path, 'name')];
  return namespace && name ? { namespace, name } : undefined;
}

export function webhooksOf(configuration: KubeObject): Webhook[] {
  return listAt(configuration, 'webhooks').map((webhook) => ({
    configuration: idOf(configuration),
    name: stringAt(webhook, 'name') ?? '',
    service: serviceAt(webhook, 'clientConfig', 'service'),
    blocks: stringAt(webhook, 'failurePolicy') !== 'Ignore',
    caBundle: stringAt(webhook, 'clientConfig', 'caBundle'),
  }));
}

/** The names of the webhooks that an error message blames. */
export function webhooksFailingIn(text: string): string[] {
  return unique([...text.matchAll(/failed calling webhook \\*"([^"\\]+)/g)].map(([, name = '']) => name));
}

function validityOf(pem: string): Validity[] {
  try {
    const { validFrom, validTo } = new X509Certificate(pem);
    return [{ from: Date.parse(validFrom), to: Date.parse(validTo) }];
  } catch {
    // The API server also passes over a certificate that it cannot parse.
    return [];
  }
}

/** Of the bundle's certificates, the last to end. Undefined if it has none. */
export function lastAuthorityOf({ caBundle = '' }: Webhook): Validity | undefined {
  const certificates = Buffer.from(caBundle, 'base64').toString().match(PEM) ?? [];
  return sortBy(certificates.flatMap(validityOf), ({ to }) => to).at(-1);
}

/** Why nothing answers at a Service; undefined if something may. */
export async function whyUnreachable(reader: Reader, { namespace, name }: Required<Ref>): Promise<string | undefined> {
  const [service] = await list(reader, Service, { namespace, fields: { 'metadata.name': name } });
  if (!service) return 'does not exist';
  if (stringAt(service, 'spec', 'type') === 'ExternalName') return undefined;
  const slices = await list(reader, EndpointSlice, { namespace, labels: { 'kubernetes.io/service-name': name } });
  const endpoints = slices.flatMap((slice) => listAt(slice, 'endpoints'));
  return endpoints.some((one) => valueAt(one, 'conditions', 'ready') !== false) ? undefined : 'has no ready endpoint';
}

export interface UnavailableApi {
  id: string;
  name: string;
  message: string;
  service: Required<Ref> | undefined;
}

/** Undefined for an APIService that is available. One that is not blocks the deletion of every namespace. */
export function unavailableApiOf(apiService: KubeObject): UnavailableApi | undefined {
  if (conditionOf(apiService, 'Available')?.status === 'True') return undefined;
  return {
    id: idOf(apiService),
    name: apiService.metadata.name,
    message: citing(apiService, 'Available', 'is not available'),
    service: serviceAt(apiService, 'spec', 'service'),
  };
}
