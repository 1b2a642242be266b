#include "image/source_lines.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/MathExtras.h>

#include <climits>
#include <map>

#include "container/cubin_file.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::image {
namespace {

namespace dwarf = llvm::dwarf;

struct LineRow {
  std::uint64_t address = 0;
  std::uint64_t file = 1;
  std::uint64_t line = 1;
};

/// A line table of DWARF 2, as ptxas writes it. LLVM's reader would bring most of LLVM with it.
class LineTable {
 public:
  explicit LineTable(ByteView section) : data_(as_text(section), /*IsLittleEndian=*/true, /*AddressSize=*/8) {
    const std::uint64_t end = sizeof(std::uint32_t) + std::uint64_t{data_.getU32(cursor_)};
    const bool is_known = data_.getU16(cursor_) == 2;
    if (is_known) read_header();
    while (is_known && cursor_ && cursor_.tell() < end) step();
    if (llvm::errorToBool(cursor_.takeError())) refuse("damaged: a table of lines is cut off");
  }

  std::vector<std::string> files;               ///< Rows count them from 1.
  std::vector<std::vector<LineRow>> sequences;  ///< One for each function, in order of address.

 private:
  void read_header() {
    const std::uint64_t length = data_.getU32(cursor_);
    const std::uint64_t program = cursor_.tell() + length;
    address_unit_ = data_.getU8(cursor_);
    data_.skip(cursor_, 1);
    line_base_ = llvm::SignExtend64<8>(data_.getU8(cursor_));
    line_range_ = std::max<unsigned>(data_.getU8(cursor_), 1);
    operand_counts_ = data_.getBytes(cursor_, std::max<unsigned>(data_.getU8(cursor_), 1) - 1);
    std::vector<llvm::StringRef> directories{""};
    for (llvm::StringRef name; !(name = data_.getCStrRef(cursor_)).empty();) directories.push_back(name);
    for (llvm::StringRef name; !(name = data_.getCStrRef(cursor_)).empty();) {
      const std::uint64_t directory = data_.getULEB128(cursor_);
      const bool is_in_one =
          directory != 0 && directory < directories.size() && directories[directory].size() < PATH_MAX;
      files.push_back((is_in_one ? directories[directory].str() + "/" : "") + name.str());
      skip_operands(2);  // Its time and size.
    }
    data_.skip(cursor_, program - std::min(program, cursor_.tell()));
  }

  void step() {
    const unsigned opcode = data_.getU8(cursor_);
    const auto first_special = static_cast<unsigned>(operand_counts_.size() + 1);
    if (opcode >= first_special) {
      row_.address += std::uint64_t{(opcode - first_special) / line_range_} * address_unit_;
      row_.line += static_cast<std::uint64_t>(line_base_) + (opcode - first_special) % line_range_;
      return rows_.push_back(row_);
    }
    switch (opcode) {
      case dwarf::DW_LNS_extended_op: return step_extended();
      case dwarf::DW_LNS_copy: return rows_.push_back(row_);
      case dwarf::DW_LNS_advance_pc: row_.address += data_.getULEB128(cursor_) * address_unit_; break;
      case dwarf::DW_LNS_advance_line: row_.line += static_cast<std::uint64_t>(data_.getSLEB128(cursor_)); break;
      case dwarf::DW_LNS_set_file: row_.file = data_.getULEB128(cursor_); break;
      case dwarf::DW_LNS_const_add_pc:
        row_.address += std::uint64_t{(255 - first_special) / line_range_} * address_unit_;
        break;
      case dwarf::DW_LNS_fixed_advance_pc: row_.address += data_.getU16(cursor_); break;
      default: skip_operands(static_cast<std::uint8_t>(operand_counts_[opcode - 1]));
    }
  }

  // A function's own address is set by a relocation, so each sequence counts from 0.
  void step_extended() {
    const llvm::StringRef operation = data_.getBytes(cursor_, data_.getULEB128(cursor_));
    if (operation.empty() || operation.front() != dwarf::DW_LNE_end_sequence) return;
    sequences.push_back(std::exchange(rows_, {}));
    row_ = {};
  }

  void skip_operands(unsigned count) {
    while (count-- > 0) data_.getULEB128(cursor_);
  }

  llvm::DataExtractor data_;
  llvm::DataExtractor::Cursor cursor_{0};
  unsigned address_unit_ = 1;
  std::int64_t line_base_ = 0;
  unsigned line_range_ = 1;
  llvm::StringRef operand_counts_;
  LineRow row_;
  std::vector<LineRow> rows_;
};

/// By the line of the PTX.
std::map<std::uint64_t, LineRow> join_tables(const LineTable& to_ptx, const LineTable& to_source) {
  std::map<std::uint64_t, LineRow> sources;
  if (to_ptx.sequences.size() != to_source.sequences.size()) return sources;
  for (std::size_t function = 0; function < to_ptx.sequences.size(); ++function) {
    const std::vector<LineRow>& rows = to_source.sequences[function];
    for (const LineRow& row : to_ptx.sequences[function]) {
      const auto after = std::ranges::upper_bound(rows, row.address, {}, &LineRow::address);
      if (after != rows.begin()) sources.emplace(row.line, *std::prev(after));
    }
  }
  return sources;
}

std::string restore_directives(std::string_view ptx, const container::ElfFile& cubin) {
  const container::ElfSection* const to_ptx = cubin.find(".nv_debug_line_sass");
  const container::ElfSection* const to_source = cubin.find(".debug_line");
  if (to_ptx == nullptr || to_source == nullptr) return std::string(ptx);
  const LineTable source_table(cubin.data_of(*to_source));
  const std::map<std::uint64_t, LineRow> sources = join_tables(LineTable(cubin.data_of(*to_ptx)), source_table);

  std::vector<std::string> lines = split(ptx, '\n');
  bool is_between_statements = false;
  for (std::size_t index = 0; index + 1 < lines.size(); ++index) {
    if (const std::string_view text = trimmed(lines[index]); !text.empty()) {
      is_between_statements = text.ends_with(';') || text.ends_with(':') || text == "{" || text == "}";
    } else if (is_between_statements && !trimmed(lines[index + 1]).empty()) {
      // The directive is for the lines up to the next blank one. If none of them left machine code, its line is 0.
      std::size_t end = index + 1;
      while (end < lines.size() && !trimmed(lines[end]).empty()) ++end;
      const auto found = sources.upper_bound(index + 1);  // Those count from 1.
      const LineRow source = found != sources.end() && found->first <= end ? found->second : LineRow{0, 0, 0};
      lines[index] = formatted(".loc {} {} 0", source.file, source.line);
    }
  }
  for (std::size_t file = 0; file < source_table.files.size(); ++file) {
    if (source_table.files[file].find_first_of("\"\\\n") == std::string::npos)
      lines.push_back(formatted(".file {} \"{}\"", file + 1, source_table.files[file]));
  }
  return joined(lines, "\n");
}

}  // namespace

std::string with_source_lines(std::string_view ptx, const Image& cubin) try {
  const Bytes bytes = unpack(cubin);
  return restore_directives(ptx, container::open_cubin(bytes));
} catch (const Error&) {
  return std::string(ptx);
}

}  // namespace cubin::image
