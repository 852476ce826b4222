package main

import (
	"bytes"
	"hash/fnv"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"

	"golang.org/x/image/font/basicfont"
)

const (
	side, tile = 512, 64
	// The palette has the colours of the tiles, and then those of the label.
	shades     = 5
	ink, paper = shades, shades + 1
)

// placeholder draws tiles that depend on the prompt alone. It is labelled,
// since the file outlasts the message that says what it is.
func placeholder(prompt string) (picture, error) {
	hash := fnv.New64a()
	hash.Write([]byte(prompt))
	random := rand.New(rand.NewPCG(hash.Sum64(), 0))
	canvas := image.NewPaletted(image.Rect(0, 0, side, side), palette(random))
	for y := 0; y < side; y += tile {
		for x := 0; x < side; x += tile {
			drawTile(canvas, image.Rect(x, y, x+tile, y+tile), random)
		}
	}
	fill(canvas, image.Rect(0, side-tile, side, side), ink)
	label(canvas, side-tile+6, "PLACEHOLDER")
	label(canvas, side-tile+32, "no picture of the subject")

	var file bytes.Buffer
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, canvas)
	return picture{"png", file.Bytes()}, err
}

// palette goes from dark to light, and from one random tint to another.
func palette(random *rand.Rand) (colors color.Palette) {
	tint := func() int { return 80 + random.IntN(96) }
	darkBlue, darkRed, lightBlue, lightRed := tint(), tint(), tint(), tint()
	for i := range shades {
		mix := func(dark, light int) uint8 { return uint8(dark + (light-dark)*i/(shades-1)) }
		r, g, b := color.YCbCrToRGB(mix(60, 225), mix(darkBlue, lightBlue), mix(darkRed, lightRed))
		colors = append(colors, color.RGBA{r, g, b, 255})
	}
	return append(colors, color.Gray{24}, color.White)
}

// drawTile draws a quarter disc about one of the corners.
func drawTile(canvas *image.Paletted, area image.Rectangle, random *rand.Rand) {
	ground := random.IntN(shades)
	fill(canvas, area, uint8(ground))
	disc := uint8((ground + 1 + random.IntN(shades-1)) % shades)
	centre := area.Min.Add(image.Pt(random.IntN(2), random.IntN(2)).Mul(tile - 1))
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			if dx, dy := x-centre.X, y-centre.Y; dx*dx+dy*dy < tile*tile {
				canvas.Pix[canvas.PixOffset(x, y)] = disc
			}
		}
	}
}

func fill(canvas *image.Paletted, area image.Rectangle, index uint8) {
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			canvas.Pix[canvas.PixOffset(x, y)] = index
		}
	}
}

// label writes a centred line of ASCII, at twice the font's size.
func label(canvas *image.Paletted, top int, text string) {
	face := basicfont.Face7x13
	left := side/2 - len(text)*face.Advance
	for i, letter := range text {
		glyphTop := int(letter-' ') * face.Height
		for y := range 2 * face.Height {
			for x := range 2 * face.Width {
				if _, _, _, alpha := face.Mask.At(x/2, glyphTop+y/2).RGBA(); alpha > 0 {
					canvas.SetColorIndex(left+2*i*face.Advance+x, top+y, paper)
				}
			}
		}
	}
}
