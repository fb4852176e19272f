// Hashes, signatures and unguessable names, from OpenSSL.
#pragma once

#include <string>
#include <string_view>

#include "net/digest.h"

namespace manx::media {

std::string Hex(std::string_view bytes);
// `hex` must be what Hex() gives.
std::string FromHex(std::string_view hex);
std::string RandomBytes(std::size_t count);

// Tokens are 32 lower-case hexadecimal digits.
inline constexpr std::size_t kTokenBytes = 32;
std::string RandomToken();
// The same for the same text, and as hard to guess as that is.
std::string DeriveToken(std::string_view text);
bool IsHex(std::string_view text, std::size_t digits = kTokenBytes);

using net::Digest;

std::string Hmac(const std::string& algorithm, std::string_view secret, std::string_view text);
// Takes the same time wherever they differ.
bool SameSecret(std::string_view a, std::string_view b);

// "sha384:HEX".
std::string Signature(std::string_view secret, std::string_view text);
// Also takes sha1:, sha256: and sha512:, and SHA-1 without a prefix.
bool IsValidSignature(std::string_view signature, std::string_view secret, std::string_view text);

}  // namespace manx::media
