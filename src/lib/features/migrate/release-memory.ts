// Most migrations list the HelmReleases. Nothing is written during a preview, so there one list serves them all.
import { parseJson, stringifyJson } from '../../base/json.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { groupKindOf, type Observed, type TypeMeta } from '../../kube/objects.ts';
import { isSelected, LayeredReader, type ListOptions } from '../../kube/reader.ts';
import { isTooDeep } from './depth-guard.ts';

const MOST_CHARACTERS = 8 * 1024 * 1024;

function isWhole({ namespace, labels = {}, fields, metadataOnly }: ListOptions): boolean {
  return namespace === undefined && !Object.keys(labels).length && !fields && !metadataOnly;
}

/** Keeps the first whole list as text, and answers the later ones from it. A list too large to keep is asked for again. */
export class ReleaseMemory extends LayeredReader {
  #texts: string[] | 'too large' | undefined;

  override async collect<T>(
    kind: TypeMeta,
    options: ListOptions,
    pick: (object: Observed) => T | undefined,
  ): Promise<T[]> {
    const texts = this.#texts;
    if (groupKindOf(kind) !== groupKindOf(HelmRelease) || options.managedFields || texts === 'too large')
      return this.base.collect(kind, options, pick);
    if (!texts) return isWhole(options) ? this.#remember(kind, options, pick) : this.base.collect(kind, options, pick);
    return texts
      .map((text) => {
        const release = parseJson(text) as Observed;
        return isSelected(release, options) ? pick(release) : undefined;
      })
      .filter((value) => value !== undefined);
  }

  async #remember<T>(kind: TypeMeta, options: ListOptions, pick: (object: Observed) => T | undefined): Promise<T[]> {
    let room = MOST_CHARACTERS;
    const listed = await this.base.collect(kind, options, (release) => {
      const text = room > 0 && !isTooDeep(release) ? stringifyJson(release) : undefined;
      room -= text?.length ?? Infinity;
      return { text, value: pick(release) };
    });
    this.#texts = room > 0 ? listed.map(({ text = '' }) => text) : 'too large';
    return listed.map(({ value }) => value).filter((value) => value !== undefined);
  }
}
