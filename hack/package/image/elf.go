package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
)

// needs returns the libraries that a file links to, if it is a program or a library. Like the
// loader it reads only segments: debug/elf needs the sections, and cannot parse those of OpenTofu's binary.
func needs(content []byte) ([]string, error) {
	if !bytes.HasPrefix(content, []byte(elf.ELFMAG)) {
		return nil, nil
	}
	var header elf.Header64
	if err := decodeAt(content, 0, &header); err != nil {
		return nil, err
	}
	segments := make([]elf.Prog64, header.Phnum)
	if err := decodeAt(content, header.Phoff, &segments); err != nil {
		return nil, err
	}
	var dynamic []elf.Dyn64
	for _, s := range segments {
		if elf.ProgType(s.Type) == elf.PT_DYNAMIC {
			const entrySize = 16
			dynamic = make([]elf.Dyn64, min(s.Filesz, uint64(len(content)))/entrySize)
			if err := decodeAt(content, s.Off, &dynamic); err != nil {
				return nil, err
			}
		}
	}

	table := stringTable(content, segments, dynamic)
	var names []string
	for _, d := range dynamic {
		if elf.DynTag(d.Tag) != elf.DT_NEEDED {
			continue
		}
		if d.Val >= uint64(len(table)) {
			return nil, errors.New("the name of a library is outside the file")
		}
		name, _, _ := bytes.Cut(table[d.Val:], []byte{0})
		names = append(names, string(name))
	}
	return names, nil
}

// stringTable returns the file's content from the string table on. The dynamic segment gives the table's
// address in memory, which is turned into an offset in the file.
func stringTable(content []byte, segments []elf.Prog64, dynamic []elf.Dyn64) []byte {
	for _, d := range dynamic {
		for _, s := range segments {
			if elf.DynTag(d.Tag) == elf.DT_STRTAB && elf.ProgType(s.Type) == elf.PT_LOAD && s.Vaddr <= d.Val && d.Val-s.Vaddr < s.Filesz {
				return tail(content, d.Val-s.Vaddr+s.Off)
			}
		}
	}
	return nil
}

// decodeAt decodes little-endian data, as amd64 and arm64 use.
func decodeAt[T any](content []byte, offset uint64, into *T) error {
	if _, err := binary.Decode(tail(content, offset), binary.LittleEndian, into); err != nil {
		return fmt.Errorf("the file is cut short: %w", err)
	}
	return nil
}

func tail(content []byte, offset uint64) []byte { return content[min(offset, uint64(len(content))):] }
