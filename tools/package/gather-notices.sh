#!/bin/sh
# usage: gather-notices.sh OUTPUT_DIR NAME=FILE...
# Copies the licence notices of the package that each file came from to OUTPUT_DIR/NAME. The package may be conda's,
# pip's, Debian's or the CUDA Toolkit. Fails if some notice is not found.
set -u
output=$1
shift

# usage: notices_of FILE NAME
# Prints the notices' paths, one a line.
notices_of() {
  root=$1
  while root=$(dirname "$root") && [ "$root" != / ]; do
    if [ -d "$root/conda-meta" ]; then
      grep -lF "\"${1#"$root"/}\"" "$root"/conda-meta/*.json | while read -r record; do
        find "$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")/info/licenses" -type f
      done
      find "$root/share/licenses/$2" -type f # Where gcc has its own.
      return
    fi
    for notice in "$root/EULA.txt" "$root"/nvidia_cuda_runtime*.dist-info "$root"/dist-info/nvidia_cuda_runtime*; do
      [ -e "$notice" ] && find "$notice" -type f \( -name EULA.txt -o -iname 'licen[cs]e*' \) && return
    done
  done
  echo "/usr/share/doc/$(dpkg-query --search "$1" | sed 's/[:,].*//;q')/copyright"
}

status=0
for entry in "$@"; do
  folder=$output/${entry%%=*}
  mkdir -p "$folder"
  notices_of "$(realpath "${entry#*=}")" "${entry%%=*}" 2>/dev/null | while read -r notice; do
    if [ -f "$notice" ]; then cp "$notice" "$folder"; fi
  done
  if [ -z "$(ls "$folder")" ]; then
    echo "no licence notice was found for ${entry#*=}" >&2
    rmdir "$folder"
    status=1
  fi
done
exit $status
