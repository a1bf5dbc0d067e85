package value

import "encoding/binary"

// AppendKeyInteger is CutKey for an integer that is not NULL, and appends its text. It allocates nothing, and checks only that the key is one of an integer.
func AppendKeyInteger(text, packed []byte) (_, rest []byte, ok bool) {
	const header, mostDigits = 3, 20
	if len(packed) > 0 && packed[0] == tagZero {
		return append(text, '0'), packed[1:], true
	}
	if len(packed) <= header || packed[0] != tagPositive && packed[0] != tagNegative {
		return text, nil, false
	}
	var invert uint16
	if packed[0] == tagNegative {
		text, invert = append(text, '-'), 0xFFFF
	}
	digits := int(binary.BigEndian.Uint16(packed[1:])^invert) - exponentBias
	if digits < 1 || digits > mostDigits {
		return text, nil, false
	}
	for at := header; at < len(packed); at++ {
		pair := packed[at] ^ byte(invert) //nolint:gosec // Both of its bytes are alike.
		for _, half := range [2]byte{pair >> 4, pair & 0xF} {
			if half == 0 {
				return append(text, "00000000000000000000"[:digits]...), packed[at+1:], true
			}
			if digits--; digits < 0 || half > 10 {
				return text, nil, false
			}
			text = append(text, '0'+half-1)
		}
	}
	return text, nil, false
}
