// usage: peak_memory FILE COMMAND...
// Writes the command's peak resident kibibytes to FILE. A child's peak starts at the size of the process that forked
// it, so Python cannot measure a small one itself.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char** words) {
  if (count < 3) return 2;
  if (fork() == 0) return execvp(words[2], words + 2);
  int status = 0;
  struct rusage usage;
  wait3(&status, 0, &usage);
  FILE* const file = fopen(words[1], "w");
  return file == NULL || fprintf(file, "%ld", usage.ru_maxrss) < 0 || fclose(file) != 0 || status != 0;
}
