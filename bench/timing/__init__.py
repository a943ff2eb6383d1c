"""Behind `profile`, `estimate` and `plan`: timing files and scans."""
