package linear

import "os"

// An Image is a saved memory, shared by all that adopt it.
type Image struct {
	data []byte
	// file holds the same bytes if the fast way back is in use. Memories then
	// map it, and share the pages that they do not write.
	file *os.File
}

// Save copies the contents of m. It prepares the fast way back where the system
// has one and portable is false.
func (m *Memory) Save(portable bool) (*Image, error) {
	if !portable && m.size > 0 {
		if image, err := saveShared(m.Bytes()); err == nil {
			return image, nil
		}
	}
	copied, err := Reserve(m.size)
	if err != nil {
		return nil, err
	}
	if err := commit(copied.space); err != nil {
		copied.Free()
		return nil, err
	}
	copyChanged(copied.space, m.Bytes())
	return &Image{data: copied.space[:m.size]}, nil
}

// Bytes returns the saved contents, which must not be changed.
func (i *Image) Bytes() []byte { return i.data }

// Fast reports whether a rewind looks only at the pages that were written.
func (i *Image) Fast() bool { return i.file != nil }

// Free gives the image's memory back.
func (i *Image) Free() {
	release(i.data[:cap(i.data)])
	if i.file != nil {
		i.file.Close()
	}
}
