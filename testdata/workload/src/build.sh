#!/bin/sh
# Usage: build.sh armhf|arm64|s390x OUTDIR   (run in this directory)
# shellcheck disable=SC2086 # Flags are split on purpose.
set -e
arch=$1 out=$2
case $arch in
armhf) cc=arm-linux-gnueabihf-gcc ;;
arm64) cc=aarch64-linux-gnu-gcc ;;
s390x) cc=s390x-linux-gnu-gcc fpextra=-mbackchain ;;
esac
mkdir -p "$out"
variant() { # name, executable's flags, shared flags
	v=$1 exe=$2; shift 2
	set -- -O2 -g -Wall -ffile-prefix-map="$PWD"=/src -Wl,--build-id "$@"
	$cc "$@" -fPIC -shared -Wl,-soname,libcodec-$v.so -o "$out/libcodec-$v.so" codec.c
	$cc "$@" $exe -o "$out/workload-$v" workload.c -L"$out" -lcodec-$v -Wl,-rpath,/usr/local/lib
}
variant fp "-fno-pie -no-pie" -fno-omit-frame-pointer $fpextra
variant dwarf "-fPIE -pie" -fomit-frame-pointer
if [ "$arch" = armhf ]; then
	variant apcs "-fPIE -pie" -fno-omit-frame-pointer -marm -mapcs-frame
	variant marm "-fPIE -pie" -fno-omit-frame-pointer -marm
	variant exidx "-fPIE -pie" -fomit-frame-pointer -funwind-tables
	$cc -O2 -g -Wall -ffile-prefix-map="$PWD"=/src -funwind-tables -static -Wl,--build-id,--gc-sections \
		-o "$out/workload-static" workload.c codec.c
fi
