#include "lib/archive/kinds.h"

#include <archive.h>

#include "lib/base/decompress.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

#define AT(offset, text)                                                                           \
    {                                                                                              \
        text, sizeof(text) - 1, offset                                                             \
    }
#define STARTS(text) AT(0, text)

#define TAR_BLOCK_BYTES 512
#define TAR_CHECKSUM_OFFSET 148
#define TAR_CHECKSUM_BYTES 8
#define EXT_SUPERBLOCK 1024
#define UBOOT_HEADER_BYTES 64

static bool has_signature(struct cursor start, const struct archive_signature *signature)
{
    cursor_skip(&start, signature->offset);
    const uint8_t *bytes = cursor_bytes(&start, signature->size);
    return bytes && memcmp(bytes, signature->bytes, signature->size) == 0;
}

/* The oldest tar has no signature, but every kind has this sum. */
static bool has_tar_checksum(struct cursor start)
{
    const uint8_t *block = cursor_bytes(&start, TAR_BLOCK_BYTES);
    if (!block)
        return false;
    char digits[TAR_CHECKSUM_BYTES + 1] = "";
    memcpy(digits, block + TAR_CHECKSUM_OFFSET, TAR_CHECKSUM_BYTES);
    const unsigned long stated = strtoul(digits, NULL, 8);
    if (!stated)
        return false;
    unsigned long sum = 0;
    for (size_t i = 0; i < TAR_BLOCK_BYTES; i++)
        sum += i - TAR_CHECKSUM_OFFSET < TAR_CHECKSUM_BYTES ? ' ' : block[i];
    return sum == stated;
}

/* The member's name follows the header, and is as long as the header says. */
static bool has_binary_cpio_header(struct cursor start)
{
    start.big_endian = cursor_u8(&start) == 0x71;
    cursor_skip(&start, 19);
    const uint16_t name_size = cursor_u16(&start);
    cursor_skip(&start, 4);
    return name_size > 1 && strlen(cursor_string(&start)) + 1 == name_size;
}

static bool has_bzip2_block(struct cursor start)
{
    return has_signature(start, &(struct archive_signature)AT(4, "1AY&SY"));
}

static bool is_ours_to_decompress(struct cursor start)
{
    return compression_of(start) != COMPRESSION_NONE;
}

/* The next fields are the dictionary's size, and the contents' size or all ones. */
static bool has_lzma_header(struct cursor start)
{
    cursor_skip(&start, 1);
    const uint32_t dictionary = cursor_u32(&start);
    const uint64_t size = cursor_u64(&start);
    return dictionary && dictionary <= LIMIT_DECOMPRESSOR_BYTES &&
           (dictionary & (dictionary - 1)) == 0 && (size == UINT64_MAX || (size && !(size >> 40)));
}

static bool has_lzip_header(struct cursor start)
{
    cursor_skip(&start, 5);
    return UINT64_C(1) << (cursor_u8(&start) & 31) <= LIMIT_DECOMPRESSOR_BYTES;
}

/* The block size, as a power of two, and the revision are both small. */
static bool has_ext_superblock(struct cursor start)
{
    struct cursor block_size = cursor_at(start, EXT_SUPERBLOCK + 24);
    struct cursor revision = cursor_at(start, EXT_SUPERBLOCK + 76);
    return cursor_u32(&block_size) <= 6 && cursor_u32(&revision) <= 1;
}

/* The first node is a name, a file, or the mark of a clean block. */
static bool has_jffs2_node(struct cursor start)
{
    start.big_endian = cursor_u8(&start) == 0x19;
    cursor_skip(&start, 1);
    const uint16_t type = cursor_u16(&start);
    return type == 0xe001 || type == 0xe002 || type == 0x2003;
}

/*
 * Where libarchive was built without a filter's library, it warns that it will run a program, and
 * we stop there. Appending takes off just one layer, so that each is held to the limits.
 */
static int enable_filter(struct archive *archive, int (*support)(struct archive *), int code)
{
    const int status = support(archive);
    return status == ARCHIVE_OK ? archive_read_append_filter(archive, code) : status;
}

static int enable_bzip2(struct archive *archive)
{
    return enable_filter(archive, archive_read_support_filter_bzip2, ARCHIVE_FILTER_BZIP2);
}

static int enable_lz4(struct archive *archive)
{
    return enable_filter(archive, archive_read_support_filter_lz4, ARCHIVE_FILTER_LZ4);
}

static int enable_lzma(struct archive *archive)
{
    return enable_filter(archive, archive_read_support_filter_lzma, ARCHIVE_FILTER_LZMA);
}

static int enable_lzip(struct archive *archive)
{
    return enable_filter(archive, archive_read_support_filter_lzip, ARCHIVE_FILTER_LZIP);
}

static int enable_unmarked(struct archive *archive)
{
    const bool has_all = archive_read_support_format_zip_seekable(archive) == ARCHIVE_OK &&
                         archive_read_support_format_iso9660(archive) == ARCHIVE_OK &&
                         archive_read_support_format_tar(archive) == ARCHIVE_OK;
    return has_all ? ARCHIVE_OK : ARCHIVE_FAILED;
}

const struct archive_kind archive_kind_unmarked = {"an archive", ARCHIVE_WITH_INDEX,
                                                   .enable = enable_unmarked};

/* tar is first, since it starts with a member's name, which may look like any signature. */
static const struct archive_kind kinds[] = {
    {"a tar archive", ARCHIVE_OF_MEMBERS, STARTS(""), archive_read_support_format_tar,
     has_tar_checksum},
    {"a cpio archive", ARCHIVE_OF_MEMBERS, STARTS("070701"), archive_read_support_format_cpio},
    {"a cpio archive", ARCHIVE_OF_MEMBERS, STARTS("070702"), archive_read_support_format_cpio},
    {"a cpio archive", ARCHIVE_OF_MEMBERS, STARTS("070707"), archive_read_support_format_cpio},
    {"a cpio archive", ARCHIVE_OF_MEMBERS, STARTS("\xc7\x71"), archive_read_support_format_cpio,
     has_binary_cpio_header},
    {"a cpio archive", ARCHIVE_OF_MEMBERS, STARTS("\x71\xc7"), archive_read_support_format_cpio,
     has_binary_cpio_header},
    /* Any other ar archive is a static library, whose objects never run. */
    {"a Debian package", ARCHIVE_OF_MEMBERS, STARTS("!<arch>\ndebian-binary"),
     archive_read_support_format_ar},
    {"a zip archive", ARCHIVE_WITH_INDEX, STARTS("PK\3\4"), archive_read_support_format_zip},
    {"a 7z archive", ARCHIVE_WITH_INDEX, STARTS("7z\xbc\xaf\x27\x1c"),
     archive_read_support_format_7zip},
    {"a RAR archive", ARCHIVE_WITH_INDEX, STARTS("Rar!\x1a\7\0"), archive_read_support_format_rar},
    {"a RAR archive", ARCHIVE_WITH_INDEX, STARTS("Rar!\x1a\7\1\0"),
     archive_read_support_format_rar5},
    {"a cabinet", ARCHIVE_WITH_INDEX, STARTS("MSCF\0\0\0\0"), archive_read_support_format_cab},

    /* libarchive's own gzip filter does not check the CRC. */
    {"gzip, zstd or xz data", ARCHIVE_COMPRESSED, STARTS(""), NULL, is_ours_to_decompress},
    {"bzip2 data", ARCHIVE_FILTERED, STARTS("BZh"), enable_bzip2, has_bzip2_block},
    {"lz4 data", ARCHIVE_FILTERED, STARTS("\x04\x22\x4d\x18"), enable_lz4},
    {"lz4 data", ARCHIVE_FILTERED, STARTS("\x02\x21\x4c\x18"), enable_lz4},
    {"lzma data", ARCHIVE_FILTERED, STARTS("\x5d\0"), enable_lzma, has_lzma_header},
    {"lzip data", ARCHIVE_FILTERED, STARTS("LZIP\1"), enable_lzip, has_lzip_header},
    {"compressed data", ARCHIVE_FILTERED, STARTS("\x1f\x9d\x90"),
     archive_read_support_filter_compress},
    {"an RPM package", ARCHIVE_FILTERED, STARTS("\xed\xab\xee\xdb"),
     archive_read_support_filter_rpm},
    {"a U-Boot image", ARCHIVE_BEHIND_HEADER, STARTS("\x27\x05\x19\x56"),
     .header_bytes = UBOOT_HEADER_BYTES},

    {"a squashfs image", ARCHIVE_UNSUPPORTED, STARTS("hsqs")},
    {"a squashfs image", ARCHIVE_UNSUPPORTED, STARTS("sqsh")},
    {"an ext2, ext3 or ext4 image", ARCHIVE_UNSUPPORTED, AT(EXT_SUPERBLOCK + 56, "\x53\xef"), NULL,
     has_ext_superblock},
    {"an EROFS image", ARCHIVE_UNSUPPORTED, AT(1024, "\xe2\xe1\xf5\xe0")},
    {"an F2FS image", ARCHIVE_UNSUPPORTED, AT(1024, "\x10\x20\xf5\xf2")},
    {"a cramfs image", ARCHIVE_UNSUPPORTED, AT(16, "Compressed ROMFS")},
    {"a JFFS2 image", ARCHIVE_UNSUPPORTED, STARTS("\x85\x19"), NULL, has_jffs2_node},
    {"a JFFS2 image", ARCHIVE_UNSUPPORTED, STARTS("\x19\x85"), NULL, has_jffs2_node},
    {"a UBI image", ARCHIVE_UNSUPPORTED, STARTS("UBI#\1")},
    {"a UBIFS image", ARCHIVE_UNSUPPORTED, STARTS("\x31\x18\x10\x06")},
    {"an Android sparse image", ARCHIVE_UNSUPPORTED, STARTS("\x3a\xff\x26\xed")},
    {"a qcow disk image", ARCHIVE_UNSUPPORTED, STARTS("QFI\xfb")},
    {"a disk image", ARCHIVE_UNSUPPORTED, AT(512, "EFI PART")},
    {"an apk-tools 3 package", ARCHIVE_UNSUPPORTED, STARTS("ADB.pckg")},
    {"an apk-tools 3 package", ARCHIVE_UNSUPPORTED, STARTS("ADBd")},
    {"an apk-tools 3 package", ARCHIVE_UNSUPPORTED, STARTS("ADBc")},
    {"an RPM package in the format for large files", ARCHIVE_UNSUPPORTED, STARTS("07070X")},
    {"a xar archive", ARCHIVE_UNSUPPORTED, STARTS("xar!\0")},
    /* For these libarchive would run a program. */
    {"lzop data", ARCHIVE_UNSUPPORTED, STARTS("\x89LZO\0")},
    {"lrzip data", ARCHIVE_UNSUPPORTED, STARTS("LRZI\0")},
};

const struct archive_kind *archive_kind_of(struct cursor start)
{
    for (const struct archive_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (has_signature(start, &kind->signature) && (!kind->confirms || kind->confirms(start)))
            return kind;
    return NULL;
}

bool archive_name_is_usual(const char *name)
{
    static const char *const endings[] = {".aar",     ".apk",    ".cpio",   ".ddeb",   ".deb",
                                          ".ipk",     ".iso",    ".jar",    ".pyz",    ".rpm",
                                          ".tar",     ".tgz",    ".war",    ".whl",    ".zip",
                                          ".tar.bz2", ".tar.gz", ".tar.xz", ".tar.zst"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return false;
}
