/** @file Renders the spectrogram of an audio segment as a grayscale image. */

const DYNAMIC_RANGE_DB = 65;
const COLUMN_COUNT = 500;
const MIN_FFT_SIZE = 1024;
const PRE_EMPHASIS = 0.97; // raises the formants, which the lowest harmonics would dominate
const POWER_FLOOR = 1e-20;
const MAX_ALPHA = 235;
const GAMMA = 1.5;

/**
 * Render the spectrogram of `clip` from `startTime` to `endTime`.
 * @param {import("api").AudioClip} clip
 * @param {number} startTime - In seconds of the file.
 * @param {number} endTime - In seconds of the file.
 * @param {number} maxFrequencyHz - Frequency of the top row.
 * @param {number} windowDuration - Duration of the Hann window, in seconds.
 * @returns {OffscreenCanvas} Black pixels whose opacity encodes the level.
 */
export function renderSpectrogram(clip, startTime, endTime, maxFrequencyHz, windowDuration) {
  const { samples, sampleRate } = clip;
  const windowLength = Math.round(windowDuration * sampleRate);
  const fftSize = Math.max(MIN_FFT_SIZE, 2 ** Math.ceil(Math.log2(windowLength)));
  const rowCount = Math.floor((maxFrequencyHz / sampleRate) * fftSize);
  const hannWindow = Float32Array.from(
    { length: windowLength },
    (_, index) => Math.sin((Math.PI * (index + 0.5)) / windowLength) ** 2,
  );
  const computeFft = createRealFft(fftSize);
  const real = new Float32Array(fftSize);
  const imaginary = new Float32Array(fftSize);
  const levelsDb = new Float32Array(rowCount * COLUMN_COUNT);
  let maxLevelDb = -Infinity;

  for (let column = 0; column < COLUMN_COUNT; column++) {
    const time = startTime + ((column + 0.5) / COLUMN_COUNT) * (endTime - startTime);
    const offset = Math.round((time - clip.startTime) * sampleRate - windowLength / 2);
    const endIndex = Math.min(windowLength, samples.length - offset);
    real.fill(0);
    imaginary.fill(0);
    for (let index = Math.max(0, 1 - offset); index < endIndex; index++) {
      const emphasized = samples[offset + index] - PRE_EMPHASIS * samples[offset + index - 1];
      real[index] = hannWindow[index] * emphasized;
    }
    computeFft(real, imaginary);
    for (let bin = 0; bin < rowCount; bin++) {
      const levelDb = 10 * Math.log10(real[bin] ** 2 + imaginary[bin] ** 2 + POWER_FLOOR);
      const row = rowCount - 1 - bin;
      levelsDb[row * COLUMN_COUNT + column] = levelDb;
      maxLevelDb = Math.max(maxLevelDb, levelDb);
    }
  }
  return renderLevels(levelsDb, rowCount, maxLevelDb);
}

/** Render the row-major matrix `levelsDb` into the alpha channel of a new canvas. */
function renderLevels(levelsDb, rowCount, maxLevelDb) {
  const image = new ImageData(COLUMN_COUNT, rowCount);
  for (let pixel = 0; pixel < levelsDb.length; pixel++) {
    const intensity = Math.max(0, 1 + (levelsDb[pixel] - maxLevelDb) / DYNAMIC_RANGE_DB);
    image.data[4 * pixel + 3] = MAX_ALPHA * intensity ** GAMMA;
  }
  const canvas = new OffscreenCanvas(COLUMN_COUNT, rowCount);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/**
 * Create an in-place radix-2 FFT for real input.
 * @param {number} size - A power of 2.
 * @returns {(real: Float32Array, imaginary: Float32Array) => void} `imaginary` must be all zeros
 *   on input, because the bit-reversal permutation is applied only to `real`.
 */
function createRealFft(size) {
  const angles = Array.from({ length: size / 2 }, (_, index) => (-2 * Math.PI * index) / size);
  const cosines = Float32Array.from(angles, Math.cos);
  const sines = Float32Array.from(angles, Math.sin);
  const bitReversed = new Uint32Array(size);
  for (let index = 1; index < size; index++) {
    bitReversed[index] = (bitReversed[index >> 1] >> 1) | (((index & 1) * size) / 2);
  }

  return (real, imaginary) => {
    for (let index = 0; index < size; index++) {
      const reversedIndex = bitReversed[index];
      if (reversedIndex > index) {
        const value = real[index];
        real[index] = real[reversedIndex];
        real[reversedIndex] = value;
      }
    }
    for (let halfSize = 1; halfSize < size; halfSize *= 2) {
      const twiddleStride = size / halfSize / 2;
      for (let offset = 0; offset < halfSize; offset++) {
        const cosine = cosines[offset * twiddleStride];
        const sine = sines[offset * twiddleStride];
        for (let even = offset; even < size; even += 2 * halfSize) {
          const odd = even + halfSize;
          const productReal = real[odd] * cosine - imaginary[odd] * sine;
          const productImaginary = real[odd] * sine + imaginary[odd] * cosine;
          real[odd] = real[even] - productReal;
          imaginary[odd] = imaginary[even] - productImaginary;
          real[even] += productReal;
          imaginary[even] += productImaginary;
        }
      }
    }
  };
}
