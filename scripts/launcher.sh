#!/bin/sh
# Starts the plugin on the Node.js of its archive. Under the name kubectl_complete-cozy, it completes instead.
case ${0##*/} in
  kubectl_complete-*) entry=complete.js ;;
  *) entry=run.js ;;
esac

# krew links to this file. `readlink -f` is missing from older macOS.
case $0 in
  */*) self=$0 ;;
  *) self=./$0 ;;
esac
while [ -L "$self" ]; do
  target=$(command -p readlink "$self") || exit 1
  case $target in
    /*) self=$target ;;
    *) self=${self%/*}/$target ;;
  esac
done

exec "${self%/*}/node/node" "${self%/*}/bin/$entry" "$@"
