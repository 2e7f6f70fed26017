// The certificate authorities of this machine, found where kubectl finds them. Node trusts only a list of its own.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { rootCertificates } from 'node:tls';
import { once, unique } from '../base/collections.ts';
import { setting } from '../base/environment.ts';

// From Go's crypto/x509. The first bundle that can be read counts, and every folder.
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Most of these places are missing on any one machine. What cannot be read only makes fewer servers trusted. */
function ifReadable<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

const certificatesIn = (file: string) => ifReadable(() => readFileSync(file, 'latin1').match(CERTIFICATE) ?? []);
const filesIn = (folder: string) => ifReadable(() => readdirSync(folder).map((name) => path.join(folder, name)));

export const systemAuthorities = once((): string[] => {
  const [bundle, folders, extra] = ['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS'].map(setting);
  const found = [
    ...((bundle ? [bundle] : BUNDLES).map(certificatesIn).find(({ length }) => length) ?? []),
    ...(folders?.split(path.delimiter) ?? FOLDERS).flatMap(filesIn).flatMap(certificatesIn),
  ];
  // Windows and slim images have no such files.
  const system = found.length || bundle || folders ? found : rootCertificates;
  return unique([...system, ...(extra ? certificatesIn(extra) : [])]);
});
