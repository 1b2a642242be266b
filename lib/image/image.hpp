// The entry point for reading GPU code: list a file's images, choose one, read it. Nothing in a file is trusted.
#pragma once

#include "container/stored_image.hpp"
#include "image/contents.hpp"

namespace cubin::image {

using container::Architecture;
using container::choose_image;
using container::Compression;
using container::describe;
using container::describe_all;
using container::Image;
using container::is_readable;
using container::Kind;

/// Where a host file built with -rdc keeps its device code as it was before linking.
inline constexpr std::string_view kRelocatableSection = "__nv_relfatbin";

/// Parses an NVIDIA or AMD architecture. `option` names the command-line option in errors.
Architecture parse_architecture(std::string_view option, std::string_view text);

/// Whether the bytes start like what a driver loads: a cubin, a fatbin, PTX, IR, an AMD code object or a bundle.
bool is_gpu_code(ByteView file);

/// Visits the images of such a file, or of several fatbins or bundles in a row. Refuses a truncated or unknown file.
/// Only bundles are decompressed, because their list of images is compressed too.
void visit_images(ByteView file, const container::ImageVisitor& visit);

/// Is told, as a file is searched, how many more of its bytes have been passed. It may give back their pages.
using Progress = std::function<void(std::uint64_t bytes)>;

/// The images of such a file, or of a host file; none for a file without GPU code. A thin archive's members are found
/// relative to `path`.
std::vector<Image> find_images(ByteView file, const std::string& path, const Progress& progress);

/// The same, but refuses a file without GPU code, and says what it is instead.
std::vector<Image> list_images(ByteView file, const std::string& path = "");

/// "sm_90 cubin", or in a host file "sm_90 cubin in a.o(.nv_fatbin)".
std::string describe_with_place(const Image& image);

/// Kernels, sorted by symbol, and variables.
Contents read_contents(const Image& image);

/// The PTX that a cubin was compiled from. Cubins built with -lineinfo or -G, such as Triton's, contain it. Empty if
/// there is none, or it cannot be read.
Bytes ptx_inside(const Image& image);

/// Without any zeros at the end, so that an image compares equal inside and outside a fatbin.
ByteView without_padding(ByteView bytes);

/// The image as a file of its own: decompressed, and without the zeros that a fatbin pads a cubin or PTX with.
Bytes unpack(const Image& image);

}  // namespace cubin::image
